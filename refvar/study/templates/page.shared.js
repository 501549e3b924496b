const byId = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
const noId = new RegExp(settings.noId, "i");
const participant = ["PROLIFIC_PID", "participant"].map((name) => query.get(name)?.trim()).find((id) => id && !noId.test(id)) ?? null;
const assignedListKey = JSON.stringify(["refvar-list", settings.firstDesign, settings.study, participant]);
const say = (name, values = {}) => settings.words[name].replace(/\{(\w+)\}/g, (_, placeholder) => values[placeholder]);
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
const randomHex = (bytes) => [...crypto.getRandomValues(new Uint8Array(bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

// A browser may refuse storage, in a frame for one. The page then still works, but forgets.
function withStorage(use, kind = "localStorage") {
  try {
    return use(window[kind]);
  } catch {
    return null;
  }
}

const stored = (key) => withStorage((storage) => JSON.parse(storage.getItem(key)));
const store = (key, value) => withStorage((storage) => storage.setItem(key, JSON.stringify(value)) ?? true);
const forget = (key) => withStorage((storage) => storage.removeItem(key));

// A visit is one person's go at a list. Each has a key of its own, so that none overwrites another.
const visitPrefix = (list) => JSON.stringify(["refvar", settings.firstDesign, settings.study, list, participant]);

// Only the tab that a visit was made or opened in can continue it without the person's id or code.
const tabKey = JSON.stringify(["refvar-tab", settings.firstDesign, settings.study]);
const isThisTabs = (visit) => withStorage((storage) => storage.getItem(tabKey), "sessionStorage") === visit.key;
const giveToThisTab = (key) => withStorage((storage) => storage.setItem(tabKey, key), "sessionStorage");

// No two of these letters and digits look alike.
const CODE_CHARACTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789";
const newCode = () => [...crypto.getRandomValues(new Uint32Array(6))].map((number) => CODE_CHARACTERS[number % CODE_CHARACTERS.length]).join("");

const answersIn = (visit) => Object.entries(visit.values).filter(([name, text]) => text && !settings.details.includes(name)).length;
const fullestFirst = (visits) => [...visits].sort((a, b) => answersIn(b) - answersIn(a) || b.started - a.started);

function visitsTo(list) {
  const keys = withStorage((storage) => Object.keys(storage)) ?? [];
  return keys.filter((key) => key.startsWith(visitPrefix(list))).map((key) => ({ ...stored(key), key, list })).filter((visit) => visit.submission);
}

// What the other page was told by the participant, taken from the address so that a reload asks again.
function takeChoice() {
  const choice = location.hash.slice(1);
  if (choice) history.replaceState(null, "", location.href.split("#")[0]);
  return choice;
}

// Resolves to one of the visits, or to null for a new one. Nothing about them is shown.
function askWhoseVisit(visits) {
  // A second click on the link, or a slip on "start anew", must not hide a person's answers behind an empty visit.
  const inThisTab = visits.find(isThisTabs);
  const own = participant && !(inThisTab && answersIn(inThisTab)) ? fullestFirst(visits)[0] : inThisTab;
  return new Promise((resolve) => {
    const choose = (visit) => {
      byId("returning").hidden = true;
      if (!visit) visits.filter((old) => old.sent).forEach((old) => forget(old.key));
      giveToThisTab(visit?.key ?? "");
      resolve(visit);
    };
    const checkCode = () => {
      const typed = byId("typed-code").value.normalize("NFKC").toUpperCase().replace(/[^A-Z0-9]/g, "");
      const visit = visits.find((one) => one.code === typed);
      byId("wrong-code").hidden = Boolean(visit);
      if (visit) choose(visit);
    };
    byId("resume").hidden = !own;
    byId("by-code").hidden = Boolean(participant) || visits.every((visit) => visit === own);
    byId("resume").onclick = () => choose(own);
    byId("check-code").onclick = checkCode;
    byId("typed-code").onkeydown = ({ key }) => void (key === "Enter" && checkCode());
    byId("anew").onclick = () => choose(null);
    byId("returning").hidden = false;
  });
}

// Back can bring a page out of the browser's cache with its answers, and someone else may be at the tab by then.
addEventListener("pagehide", ({ persisted }) => void (document.body.hidden = persisted));
addEventListener("pageshow", ({ persisted }) => void (persisted && location.reload()));

// The status is 0 if nothing came back, and the reply is empty unless it is JSON.
async function post(address, fields, seconds) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), seconds * 1000);
  try {
    const response = await fetch(address, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ experimentID: settings.experiment, ...fields }),
      credentials: "omit",
      referrerPolicy: "strict-origin",
      signal: request.signal,
    });
    return { status: response.status, reply: (await response.json().catch(() => null)) ?? {} };
  } catch {
    return { status: 0, reply: {} };
  } finally {
    clearTimeout(timer);
  }
}
