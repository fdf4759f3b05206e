// Fills the sections of a log that are unfolded, follows them as they grow,
// and finds a linked line.

/**
 * @typedef {object} Portion
 * @property {string} lines HTML from the server, in which all of the log's text is escaped
 * @property {string} unfinished
 * @property {string} cursor
 * @property {boolean} has_more
 * @property {boolean} is_done
 */

/** A section that grows past this loses its oldest lines. */
const MAX_LINES = 250_000;

/** @type {WeakSet<HTMLElement>} */
const loading = new WeakSet();
/** The id of the linked line, until it has been shown. */
let wantedLine = "";
let wasFollowing = false;

export function followLogs() {
  if (!document.getElementById("log")) return;
  document.addEventListener("toggle", fillAll, true);
  document.addEventListener("refreshed", fillAll);
  document.addEventListener("refreshed", returnToCause);
  addEventListener("hashchange", goToLinkedLine);
  for (const type of ["wheel", "touchmove", "keydown"]) {
    addEventListener(type, stopFollowingOnScrollUp, { passive: true });
  }
  goToLinkedLine();
  fillAll();
}

function followBox() {
  const box = document.getElementById("follow");
  return box instanceof HTMLInputElement ? box : null;
}

/** A run that goes red while its log is followed shows its cause, which is at the top. */
function returnToCause() {
  const box = followBox();
  if (wasFollowing && !box && document.querySelector("#verdict .fault")) scrollTo(0, 0);
  wasFollowing = box?.checked ?? false;
}

function stopFollowing() {
  wasFollowing = false;
  const box = followBox();
  if (box) box.checked = false;
}

/** @param {Event} event */
function stopFollowingOnScrollUp(event) {
  if (event instanceof WheelEvent && event.deltaY >= 0) return;
  if (event instanceof KeyboardEvent && !["ArrowUp", "PageUp", "Home"].includes(event.key)) return;
  stopFollowing();
}

function goToLinkedLine() {
  const [, id, section] = location.hash.match(/^#(L(\d+)-\d+)$/) ?? [];
  if (!id) return;
  wantedLine = id;
  stopFollowing();
  // Pin the attempt, so that the link still leads to this line after a retry.
  const url = new URL(location.href);
  url.searchParams.set("attempt", document.getElementById("log")?.dataset.attempt ?? "");
  history.replaceState(null, "", url);
  document.getElementById(`S${section}`)?.toggleAttribute("open", true);
  showWantedLine();
}

function showWantedLine() {
  const line = document.getElementById(wantedLine);
  if (!line) return;
  wantedLine = "";
  document.querySelector(".linked")?.classList.remove("linked");
  line.classList.add("linked");
  // Its block's height is only a guess until it is laid out.
  line.parentElement?.classList.remove("block");
  line.scrollIntoView({ block: "center" });
}

function fillAll() {
  for (const log of document.querySelectorAll("details[open] > .log:not([data-done])")) {
    if (log instanceof HTMLElement && !loading.has(log)) fill(log);
  }
}

/** @param {HTMLElement} log */
async function fill(log) {
  loading.add(log);
  try {
    for (let hasMore = true; hasMore && log.isConnected; ) {
      const cursor = log.dataset.cursor ? `&cursor=${log.dataset.cursor}` : "";
      const response = await fetch(`${log.dataset.source}${cursor}`, {
        headers: { accept: "text/html" },
      });
      if (!response.ok) return;
      /** @type {Portion} */
      const portion = await response.json();
      append(log, portion);
      hasMore = portion.has_more;
    }
  } catch {
    // The page's own refresh reports that the aggregator is unreachable, and triggers a retry.
  } finally {
    loading.delete(log);
  }
}

/**
 * @param {HTMLElement} log
 * @param {Portion} portion
 */
function append(log, portion) {
  const [lines, unfinished] = log.children;
  lines.insertAdjacentHTML("beforeend", portion.lines);
  unfinished.innerHTML = portion.unfinished;
  log.dataset.cursor = portion.cursor;
  log.toggleAttribute("data-done", portion.is_done);
  let count = [...lines.children].reduce((sum, block) => sum + block.childElementCount, 0);
  for (; count > MAX_LINES && lines.firstElementChild; lines.firstElementChild.remove()) {
    count -= lines.firstElementChild.childElementCount;
  }
  if (wantedLine) showWantedLine();
  const isBelow = unfinished.getBoundingClientRect().bottom > innerHeight;
  if (followBox()?.checked && portion.lines && isBelow) unfinished.scrollIntoView({ block: "end" });
}
