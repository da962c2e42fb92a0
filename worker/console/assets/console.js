// The console works without this, except for sign-in links, live pages and drafts.
"use strict";

const refreshDelay = 2000;

// A sign-in link has its ticket in the fragment, where no server logs it.
function useTicket() {
  const form = document.getElementById("sign-in");
  if (!form || !/^#[A-Z2-7]{26,}$/.test(location.hash)) return;
  form.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}

// A draft is a reason that is being typed. It stays in this tab, and outlasts a refusal or a new sign-in.
function draftName(field) {
  const { version, run } = field.form.elements;
  return [location.pathname, field.closest("details").id, version.value, run.value, field.name].join(" ");
}

function restoreDrafts() {
  const fields = [...document.querySelectorAll(".decision textarea")];
  for (const field of fields) {
    field.value = sessionStorage.getItem(draftName(field)) ?? "";
    if (field.value) field.closest("details").open = true;
  }
  // Those of decisions that are no longer on offer have been used.
  const current = fields.map(draftName);
  for (const name of Object.keys(sessionStorage)) {
    if (name.startsWith(location.pathname + " ") && !current.includes(name)) sessionStorage.removeItem(name);
  }
}

function saveDraft(event) {
  if (event.target.matches(".decision textarea")) sessionStorage.setItem(draftName(event.target), event.target.value);
}

// A second press does nothing while the first is on its way.
function submitOnce(event) {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.matches(".account")) sessionStorage.clear();
}

function freeForms() {
  for (const form of document.forms) form.ariaBusy = null;
}

// A page must not change under someone who is deciding, typing, or copying from it.
function isInUse(main) {
  if (main.querySelector("form[data-follow][aria-busy]")) return false;
  const isEdited = (field) => field === document.activeElement || field.matches("input") && field.value !== field.defaultValue;
  const isChosen = (option) => option.index > 0 && option.selected !== option.defaultSelected;
  return main.querySelector("details[open]") || !getSelection().isCollapsed ||
    [...main.querySelectorAll("input, select")].some(isEdited) || [...main.querySelectorAll("option")].some(isChosen);
}

// wording is what a page says, apart from how long ago things were and how far a run has got.
function wording(main) {
  const copy = main.cloneNode(true);
  for (const passing of copy.querySelectorAll("time, .step")) passing.remove();
  return copy.textContent;
}

function replaceKeepingFocus(main, fresh) {
  const stops = (root) => [...root.querySelectorAll("a, summary, button, [tabindex]")];
  const focused = stops(main).find((stop) => stop === document.activeElement);
  main.replaceWith(fresh);
  const isSame = (stop) => stop.href === focused.href && stop.textContent === focused.textContent;
  if (focused) stops(fresh).find(isSame)?.focus({ preventScroll: true });
}

// warn shows one of the notices above the page, or none.
function warn(id) {
  for (const notice of document.querySelectorAll(".out-of-date")) notice.hidden = notice.id !== id;
}

// ask resolves to the answer, or to null once it has said why there is none.
function ask(address, type) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", address);
    request.responseType = type;
    request.timeout = 5 * refreshDelay;
    request.onloadend = () => {
      const isSignedOut = request.responseURL.startsWith(location.origin + "/console/sign-in");
      const isAnswered = request.status === 200 && !isSignedOut;
      if (!isAnswered) warn(isSignedOut ? "signed-out" : "no-answer");
      resolve(isAnswered ? request.response : null);
    };
    request.send();
  });
}

async function refresh(main) {
  const { live, watch, stamp } = main.dataset;
  if (watch) {
    const now = await ask(watch, "text");
    if (now === null) return;
    if (now === stamp) return warn(null);
    if (!live) return warn("changed");
  }
  const fresh = (await ask(live, "document"))?.querySelector("main");
  if (!fresh) return;
  if (isInUse(main)) return warn(wording(fresh) === wording(main) ? null : "changed");
  warn(null);
  if (!fresh.isEqualNode(main)) replaceKeepingFocus(main, fresh);
}

function keepLive() {
  const main = document.querySelector("main[data-live], main[data-watch]");
  if (!main) return;
  setTimeout(async () => {
    if (!document.hidden) await refresh(main);
    keepLive();
  }, refreshDelay);
}

useTicket();
restoreDrafts();
addEventListener("hashchange", useTicket);
addEventListener("input", saveDraft);
addEventListener("submit", submitOnce);
addEventListener("pageshow", freeForms);
keepLive();
