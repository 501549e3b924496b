const form = document.querySelector("form");
const list = form.dataset.list;
const gaps = [...form.querySelectorAll(".gap")];
const details = ["age", "gender", "proficiency"].map((name) => form.elements[name]);
const valuesOf = (fields) => Object.fromEntries(fields.map((field) => [field.name, visit.values[field.name] ?? ""]));
const SECONDS_BEFORE_RETRIES = [1, 3, 9];
// DataPipe itself gives up after 60.
const SEND_SECONDS = 65;
const PASSING_ERRORS = /FILE_EXISTS|UPLOAD_/;
// Such a visitor got this list from the entry page, and the next one must get their own there.
const needsOwnList = query.has("entry") && !participant;

let visit = null;
let visitKey = null;
let sending = false;
let failure = null;
let savedFile = null;

function grow(gap) {
  gap.style.width = "";
  if (gap.scrollWidth > gap.clientWidth) gap.style.width = `calc(${gap.scrollWidth}px + 1em)`;
}

function outcomeMessage() {
  if (visit.sent) return "Thank you. Your answers were sent and received.";
  const sendFile = `Please send the file ${savedFile}, from your downloads, to the researcher.`;
  if (!settings.postTo) return savedFile ? `Thank you. ${sendFile}` : "You have finished. Save the file, if you have not, and send it to the researcher.";
  if (sending && !failure) return "Sending your answers. Please keep this page open.";
  const problem = `Your answers have not been confirmed as received${failure ? ` (${failure})` : ""}.`;
  if (sending) return `${problem} Trying again; please keep this page open.`;
  return `${problem} ${savedFile ? sendFile : "Try again, or save them as a file and send it to the researcher."}`;
}

function refresh() {
  form.hidden = visit.finished;
  byId("task").hidden = !visit.consent;
  byId("status").textContent = `${gaps.filter((gap) => gap.value.trim()).length} of ${gaps.length} gaps filled.`;
  byId("outcome").hidden = !visit.finished;
  byId("clear").hidden = !(visit.consent || visit.finished) || sending;
  if (!visit.finished) return;
  const isWaiting = Boolean(settings.postTo) && !visit.sent;
  byId("message").textContent = outcomeMessage();
  byId("outcome").classList.toggle("failed", isWaiting && (!sending || Boolean(failure)));
  byId("completion").hidden = !visit.sent;
  byId("retry").hidden = !isWaiting || sending;
  byId("save").hidden = Boolean(visit.sent) || (sending && !failure);
}

function show() {
  form.elements.consent.checked = visit.consent;
  const changed = [...details, ...gaps].filter((field) => field.value !== (visit.values[field.name] ?? ""));
  for (const field of changed) field.value = visit.values[field.name] ?? "";
  refresh();
  changed.filter((field) => gaps.includes(field)).forEach(grow);
}

// A change is made to what is stored now, which another tab may have added to.
function update(change) {
  visit = stored(visitKey) ?? visit;
  change(visit);
  // With storage full, an old copy must not come back over this one.
  if (!store(visitKey, visit)) {
    forget(visitKey);
    byId("kept").textContent = "This browser cannot keep your answers, so do not reload the page.";
  }
}

function fileContent() {
  const content = {
    refvar_design: settings.design,
    // A new DataPipe experiment refuses data without this field.
    trial_type: "refvar",
    study: settings.study,
    submission: visit.submission,
    participant: participant ?? visit.submission,
    details: valuesOf(details),
    answers: valuesOf(gaps),
  };
  return JSON.stringify(content, null, 1);
}

const fileStem = () => `${settings.study}-${list}-${visit.submission.slice(0, 8)}`.replace(/[^\w-]/g, "_");

function saveFile() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([fileContent()], { type: "application/json" }));
  link.download = savedFile = `${fileStem()}.json`;
  link.click();
  refresh();
}

// A login page or a proxy may answer 200 too, so only DataPipe's own replies count. Its 202 means stored and queued.
function isConfirmed({ status, reply }) {
  if (reply.error || typeof reply.message !== "string") return false;
  return status === 201 || status === 202 || (status === 200 && reply.message === "Success");
}

const mayPass = ({ status, reply }) => status < 400 || status >= 500 || [408, 429].includes(status) || PASSING_ERRORS.test(reply.error);

async function send() {
  const data = fileContent();
  [sending, failure] = [true, null];
  refresh();
  for (const seconds of [...SECONDS_BEFORE_RETRIES, null]) {
    // A name that is taken may belong to an upload that broke off, so it proves nothing and each try has its own.
    const result = await post(settings.postTo, { filename: `${fileStem()}-${randomHex(4)}.json`, data }, SEND_SECONDS);
    if (isConfirmed(result)) {
      update((state) => Object.assign(state, { sent: true, values: {} }));
      break;
    }
    failure = typeof result.reply.error === "string" ? result.reply.error : result.status ? `unexpected reply ${result.status}` : "no connection";
    if (seconds === null || !mayPass(result)) break;
    refresh();
    await pause(seconds);
    if (visit.sent) break;
  }
  sending = false;
  show();
  if (visit.sent && byId("leave")?.hasAttribute("data-at-once")) location.assign(byId("leave").href);
}

// Finished answers cannot be edited, so that one id never stands for two versions or two people.
function finish() {
  update((state) => (state.finished = true));
  refresh();
  byId("outcome").focus();
  if (visit.sent) return;
  if (settings.postTo) send();
  else saveFile();
}

function clear() {
  const risk = visit.sent ? " They were sent; any code on this page will be gone." : settings.postTo || !visit.finished ? " They have NOT been sent." : " Check first that their file was saved.";
  if (!confirm(`Remove these answers from this browser?${risk}`)) return;
  forget(visitKey);
  reset();
}

function reset() {
  visit = null;
  form.reset();
  if (needsOwnList) drawAnotherList();
  else location.reload();
}

const drawAnotherList = () => location.replace(`index.html?${query}#anew`);

function disable(reason) {
  byId("preview").textContent = reason;
  byId("preview").hidden = false;
  byId("task").disabled = true;
}

function setUpMechanicalTurk() {
  const host = query.get("turkSubmitTo") || "https://www.mturk.com";
  if (assignment === "ASSIGNMENT_ID_NOT_AVAILABLE") {
    disable("This is a preview. Accept the HIT to take part.");
  } else if (!/^(https:\/\/([a-z]+\.)?mturk\.com|http:\/\/(127\.0\.0\.1|localhost)(:\d+)?)\/?$/.test(host)) {
    disable("This link would send your answers somewhere other than Mechanical Turk, so the task is switched off.");
  } else {
    form.action = new URL("/mturk/externalSubmit", host);
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "assignmentId", value: assignment }));
    byId("finish").textContent = "Submit the HIT";
  }
}

async function begin() {
  const [visits, choice] = [visitsTo(list), takeChoice()];
  let earlier = visits.find((one) => one.submission === choice);
  if (!earlier && choice !== "anew" && visits.length) {
    earlier = await askWhoseVisit(visits);
    if (!earlier && needsOwnList) return drawAnotherList();
  }
  // Another tab may have gone on while the question waited.
  visit = earlier ? (stored(earlier.key) ?? earlier) : { submission: randomHex(12), started: Date.now(), consent: false, finished: false, values: {} };
  visitKey = earlier?.key ?? visitPrefix(list) + visit.submission;
  show();
}

form.addEventListener("input", ({ target }) => {
  update((state) => {
    if (state.finished) return;
    if (target.name === "consent") state.consent = target.checked;
    else state.values[target.name] = target.value;
  });
  // From here on the visit says whose list this is.
  if (needsOwnList) forget(assignedListKey);
  refresh();
  (gaps.includes(target) ? [target] : gaps).forEach(grow);
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target.tagName !== "INPUT") return;
  event.preventDefault();
  (gaps[gaps.indexOf(event.target) + 1] ?? byId("finish")).focus();
});
form.addEventListener("submit", (event) => {
  if (assignment) return;
  event.preventDefault();
  // What is on the screen is what counts, even if the browser filled it in without an event.
  update((state) => state.finished || [...details, ...gaps].forEach((field) => (state.values[field.name] = field.value)));
  finish();
});
addEventListener("storage", ({ key, newValue }) => {
  if (!visit || key !== visitKey) return;
  // Cleared in another tab, so this one must not show the answers or store them again.
  if (newValue === null && !visit.sent) return reset();
  visit = stored(visitKey) ?? visit;
  show();
});
addEventListener("beforeunload", (event) => {
  if (settings.postTo && visit?.finished && !visit.sent && !savedFile) event.preventDefault();
});
byId("retry").addEventListener("click", send);
byId("save").addEventListener("click", saveFile);
byId("clear").addEventListener("click", clear);

// The id stays in the address, so the next person would answer under it.
if (participant) byId("clear").textContent = "Clear my answers from this browser";
if (assignment) setUpMechanicalTurk();
begin();
