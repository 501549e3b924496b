"use strict";
const form = document.querySelector("form");
const byId = (id) => document.getElementById(id);
const gaps = [...form.querySelectorAll(".gap")];
const details = ["age", "gender", "proficiency"].map((name) => form.elements[name]);
const query = new URLSearchParams(location.search);
const assignment = query.get("assignmentId");
const participant = query.get("participant") || query.get("PROLIFIC_PID");
const design = form.elements.refvar_design.value;
const storageKey = JSON.stringify(["refvar", design, form.dataset.study, form.dataset.list, assignment, participant]);
const valuesOf = (fields) => Object.fromEntries(fields.map((field) => [field.name, field.value]));
let submission = [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

// A browser may refuse storage, in a frame for one. The page then still works, but forgets.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function refresh() {
  byId("task").hidden = !form.elements.consent.checked;
  byId("status").textContent = `${gaps.filter((gap) => gap.value.trim()).length} of ${gaps.length} gaps filled.`;
}

function restore() {
  const saved = withStorage((storage) => JSON.parse(storage.getItem(storageKey)));
  if (!saved) return;
  submission = saved.submission;
  form.elements.consent.checked = saved.consent;
  byId("clear").hidden = !saved.finished;
  for (const field of [...details, ...gaps]) field.value = saved.values[field.name] ?? "";
}

function remember() {
  const values = valuesOf([...details, ...gaps]);
  const state = { submission, consent: form.elements.consent.checked, finished: !byId("clear").hidden, values };
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify(state)));
}

function saveFile() {
  const content = {
    refvar_design: design,
    study: form.dataset.study,
    submission,
    participant: participant || submission,
    details: valuesOf(details),
    answers: valuesOf(gaps),
  };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(content, null, 1)], { type: "application/json" }));
  link.download = `${form.dataset.study}-${form.dataset.list}-${submission.slice(0, 8)}.json`;
  link.click();
  byId("status").textContent = `Thank you. Please send the file ${link.download}, from your downloads, to the researcher.`;
  byId("clear").hidden = false;
  remember();
}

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

form.addEventListener("input", () => {
  refresh();
  remember();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target.tagName !== "INPUT") return;
  event.preventDefault();
  (gaps[gaps.indexOf(event.target) + 1] ?? byId("finish")).focus();
});
form.addEventListener("submit", (event) => {
  if (assignment) return;
  event.preventDefault();
  saveFile();
});
byId("clear").addEventListener("click", () => {
  withStorage((storage) => storage.removeItem(storageKey));
  form.reset();
  location.reload();
});

if (assignment) setUpMechanicalTurk();
restore();
refresh();
