const form = document.querySelector("form");
const list = form.dataset.list;
const gaps = [...form.querySelectorAll(".gap")];
const details = settings.details.map((name) => form.elements[name]);
const valueOf = (field) => visit.values[field.name] ?? "";
const SECONDS_BEFORE_RETRIES = [1, 3, 9];
// DataPipe itself gives up after 60.
const SEND_SECONDS = 65;
const SECONDS_BEFORE_OFFERING_FILE = 8;
const PASSING_ERRORS = /FILE_EXISTS|UPLOAD_/;
// Such a visitor got this list from the entry page, and the next one must get their own there.
const needsOwnList = query.has("entry") && !participant;

let visit = null;
let visitKey = null;
let sending = false;
let isSlow = false;
let failure = null;
let savedFile = null;

function grow(gap) {
  gap.style.width = "";
  if (gap.scrollWidth > gap.clientWidth) gap.style.width = `calc(${gap.scrollWidth}px + 1em)`;
}

function outcomeMessage() {
  if (visit.sent) return say("sent");
  const sendFile = savedFile && say("send_file", { file: savedFile });
  if (!settings.postTo) return sendFile ?? say("finished");
  if (sending && !failure) return [say("sending"), sendFile ?? (isSlow ? say("slow") : "")].join(" ").trim();
  const next = sending ? say("trying_again") : (sendFile ?? say("try_or_save"));
  return [say("not_confirmed"), failure && failure !== "HTTP 0" && `(${failure})`, next].filter(Boolean).join(" ");
}

function refresh() {
  form.hidden = visit.finished;
  byId("task").hidden = !visit.consent;
  byId("status").textContent = say("progress", { filled: gaps.filter((gap) => gap.value.trim()).length, total: gaps.length });
  for (const place of [byId("your-code"), byId("code-again")]) {
    place.hidden = Boolean(participant || visit.sent);
    place.textContent = say("your_code", { code: visit.code });
  }
  byId("outcome").hidden = !visit.finished;
  byId("clear").hidden = !(visit.consent || visit.finished) || sending;
  if (!visit.finished) return;
  const isWaiting = Boolean(settings.postTo) && !visit.sent;
  byId("message").textContent = outcomeMessage();
  byId("outcome").classList.toggle("failed", isWaiting && (!sending || Boolean(failure)));
  byId("completion").hidden = !visit.sent;
  byId("retry").hidden = !isWaiting || sending;
  byId("save").hidden = Boolean(visit.sent) || (sending && !failure && !isSlow);
}

function show() {
  form.elements.consent.checked = visit.consent;
  const changed = [...details, ...gaps].filter((field) => field.value !== valueOf(field));
  for (const field of changed) field.value = valueOf(field);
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
    byId("kept").textContent = say("not_kept");
  }
}

// DataPipe wants an array of trials, each with a trial_type. Flat ones make one plain CSV file for Psych-DS.
function trials() {
  const shared = {
    trial_type: "refvar",
    refvar_design: settings.design,
    study: settings.study,
    submission: visit.submission,
    participant: participant ?? visit.submission,
    finished_at: new Date().toISOString(),
    ...Object.fromEntries(details.map((field) => [field.name, field.value])),
  };
  return gaps.map((gap, trial_index) => ({ trial_index, ...shared, gap: gap.name, answer: gap.value }));
}

const fileContent = () => JSON.stringify(visit.trials);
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
  [sending, isSlow, failure] = [true, false, null];
  const timer = setTimeout(() => {
    isSlow = true;
    refresh();
  }, SECONDS_BEFORE_OFFERING_FILE * 1000);
  refresh();
  for (const seconds of [...SECONDS_BEFORE_RETRIES, null]) {
    // A name that is taken may belong to an upload that broke off, so it proves nothing and each try has its own.
    const result = await post(settings.postTo, { filename: `${fileStem()}-${randomHex(4)}.json`, data }, SEND_SECONDS);
    if (isConfirmed(result)) {
      update((state) => Object.assign(state, { sent: true, values: {}, trials: [] }));
      break;
    }
    failure = typeof result.reply.error === "string" ? result.reply.error : `HTTP ${result.status}`;
    if (seconds === null || !mayPass(result)) break;
    refresh();
    await pause(seconds);
    if (visit.sent) break;
  }
  clearTimeout(timer);
  sending = false;
  show();
  if (visit.sent && byId("leave")?.hasAttribute("data-at-once")) location.assign(byId("leave").href);
}

// Finished answers cannot be edited, so that one id never stands for two versions or two people.
function finish() {
  // What is on the screen is what counts, even if the browser filled it in without an event.
  update((state) => state.finished || Object.assign(state, { finished: true, trials: trials() }));
  refresh();
  byId("outcome").focus();
  if (visit.sent) return;
  if (settings.postTo) send();
  else saveFile();
}

function clear() {
  const risk = visit.sent ? "clear_sent" : settings.postTo || !visit.finished ? "clear_unsent" : "clear_saved";
  if (!confirm(`${say("confirm_clear")} ${say(risk)}`)) return;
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

// The subject's box stays at the top of the screen, and the browser would scroll a field under it.
function goTo(field) {
  field.focus({ preventScroll: true });
  field.scrollIntoView({ block: "center" });
}

const problem = Object.assign(document.createElement("span"), { className: "problem", role: "alert" });

// The browser's own messages would be in its language, and not the study's.
function complainOf(field) {
  problem.textContent = say(gaps.includes(field) ? "fill_this" : "bad_age");
  field.setAttribute("aria-invalid", "true");
  field.after(problem);
  goTo(field);
}

async function begin() {
  const [visits, choice] = [visitsTo(list), takeChoice()];
  // A second go under one id would not count, so finished answers are shown without the question.
  const [, finishedPage] = settings.pages.find(([name]) => participant && visitsTo(name).some((one) => one.finished)) ?? [];
  if (finishedPage && !visits.some((one) => one.finished)) return location.replace(`${finishedPage}?${query}`);
  let earlier = visits.find((one) => (participant && one.finished) || (choice === "continue" && isThisTabs(one)));
  if (!earlier && choice !== "anew" && visits.length) {
    earlier = await askWhoseVisit(visits);
    if (!earlier && needsOwnList) return drawAnotherList();
  }
  const fresh = { submission: randomHex(12), code: newCode(), started: Date.now(), consent: false, finished: false, values: {} };
  // Another tab may have gone on while the question waited.
  visit = earlier ? (stored(earlier.key) ?? earlier) : fresh;
  visitKey = earlier?.key ?? visitPrefix(list) + visit.submission;
  giveToThisTab(visitKey);
  show();
  if (visit.consent && !visit.finished && gaps.some((gap) => gap.value)) goTo(gaps.find((gap) => !gap.value.trim()) ?? byId("finish"));
}

form.addEventListener("input", ({ target }) => {
  update((state) => {
    if (state.finished) return;
    if (target.name === "consent") state.consent = target.checked;
    else state.values[target.name] = target.value;
  });
  if (target.hasAttribute("aria-invalid")) problem.remove();
  target.removeAttribute("aria-invalid");
  // From here on the visit says whose list this is.
  if (needsOwnList) forget(assignedListKey);
  refresh();
  (gaps.includes(target) ? [target] : gaps).forEach(grow);
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target.tagName !== "INPUT") return;
  event.preventDefault();
  const fields = [form.elements.consent, ...details, ...gaps, byId("finish")];
  fields[fields.indexOf(event.target) + 1].focus();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const invalid = [...details, ...gaps].find((field) => !field.validity.valid);
  if (invalid) complainOf(invalid);
  else if (form.elements.consent.checked) finish();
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

begin();
