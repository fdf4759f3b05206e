// A form with `data-method` calls the API. Any other is a filter, and changes the page's query.

import { refresh } from "./refresh.js";

/** The CSRF token's key in local storage, which unlike a cookie is private to this port. */
const PROOF = "nodewell-proof";
const TYPING_PAUSE_MS = 200;
const TOAST_MS = 8000;

let filterTimer = 0;
let toastTimer = 0;

/** Stores the proof from the page that a login link opens, which stays out of the history. */
export function finishLogin() {
  const { proof, next } = document.querySelector("main")?.dataset ?? {};
  if (!proof) return;
  localStorage.setItem(PROOF, proof);
  location.replace(next ?? "/");
}

export function handleForms() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    if (form.dataset.method) send(form, form.dataset.method);
    else filter(form);
  });
  document.addEventListener("input", ({ target }) => {
    const form = target instanceof Element && target.closest("form.filters");
    if (!(form instanceof HTMLFormElement)) return;
    clearTimeout(filterTimer);
    filterTimer = setTimeout(filter, TYPING_PAUSE_MS, form);
  });
}

/**
 * The fields that are filled in.
 * @param {HTMLFormElement} form
 */
function fieldsOf(form) {
  return [...new FormData(form)]
    .map(([name, value]) => [name, String(value)])
    .filter(([, value]) => value !== "");
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const url = new URL(form.action);
  url.search = new URLSearchParams(fieldsOf(form)).toString();
  history.replaceState(null, "", url);
  refresh();
}

/**
 * The fields as JSON. A name such as `pulls.0.pull` makes a list of objects, and a field with
 * `data-pairs` makes an object.
 * @param {HTMLFormElement} form
 */
function bodyOf(form) {
  /** @type {Record<string, any>} */
  const body = {};
  for (const [name, value] of fieldsOf(form)) {
    const [first, ...rest] = name.split(".");
    let [holder, key] = [body, first];
    for (const inner of rest) {
      holder[key] ??= /^\d+$/.test(inner) ? [] : {};
      [holder, key] = [holder[key], inner];
    }
    holder[key] = form.querySelector(`[name="${name}"][data-pairs]`) ? pairsOf(value) : value;
  }
  return JSON.stringify(body);
}

/**
 * Lines of `NAME=value`.
 * @param {string} text
 */
function pairsOf(text) {
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  return Object.fromEntries(
    lines.map((line) => line.split("=")).map(([name, ...rest]) => [name.trim(), rest.join("=")]),
  );
}

/**
 * @param {HTMLFormElement} form
 * @param {string} method
 */
async function send(form, method) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, {
      method,
      headers: {
        "content-type": "application/json",
        "x-nodewell-proof": localStorage.getItem(PROOF) ?? "",
      },
      body: method === "POST" ? bodyOf(form) : null,
    });
    /** @type {{error?: string, proof?: string, token?: string}} */
    const answer = await response.json().catch(() => ({}));
    if (response.status === 401) {
      location.assign(
        `/login?${new URLSearchParams({ next: location.pathname + location.search })}`,
      );
    } else if (!response.ok) {
      showError(form, answer.error ?? `the aggregator answered ${response.status}`);
    } else if (answer.token) {
      const output = form.querySelector("output");
      output?.replaceChildren(answer.token);
      output?.removeAttribute("hidden");
    } else if (form.dataset.next) {
      // A logout returns no proof, so this clears the old one.
      if (form.action.endsWith("/session")) localStorage.setItem(PROOF, answer.proof ?? "");
      location.assign(form.dataset.next + (answer.proof ? location.hash : ""));
    } else {
      if (form.popover) form.hidePopover();
      form.reset();
      await refresh();
    }
  } catch {
    showError(form, "the aggregator cannot be reached");
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * Says what went wrong, in the form if it has a place for that.
 * @param {HTMLFormElement} form
 * @param {string} words
 */
function showError(form, words) {
  const place = form.querySelector("[role=alert]") ?? document.getElementById("toast");
  if (!(place instanceof HTMLElement)) return;
  place.textContent = `${words.charAt(0).toUpperCase()}${words.slice(1)}.`;
  place.hidden = false;
  if (place.id !== "toast") return;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.toggleAttribute("hidden", true), TOAST_MS);
}
