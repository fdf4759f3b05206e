// Asks for the page again, and changes only what differs, so that focus, folds and scroll stay.

/** Only the newest request's answer is shown. */
let newestRequest = 0;

export function keepFresh() {
  const seconds = Number(document.getElementById("page")?.dataset.refresh);
  if (!seconds) return;
  setTimeout(async () => {
    if (!document.hidden) await refresh();
    keepFresh();
  }, seconds * 1000);
}

export async function refresh() {
  const page = document.getElementById("page");
  const offline = document.getElementById("offline");
  if (!page || !offline) return;
  const request = ++newestRequest;
  try {
    const response = await fetch(location.href, {
      headers: { accept: "text/html", "x-nodewell-refresh": "1" },
      signal: AbortSignal.timeout(20_000),
    });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (request !== newestRequest) return;
    const freshPage = fresh.getElementById("page");
    const isUpgraded = freshPage && freshPage.dataset.version !== page.dataset.version;
    // The login has ended, the thing shown is gone, or this script is out of date.
    if (response.redirected || response.status === 404 || isUpgraded) return location.reload();
    offline.hidden = freshPage !== null;
    if (!freshPage) return;
    document.title = fresh.title;
    update(page, freshPage);
    document.dispatchEvent(new Event("refreshed"));
  } catch {
    offline.hidden = false;
  }
}

/**
 * Nodes with the same key stand for the same thing.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const key = node.getAttribute("data-key") ?? node.getAttribute("id");
  return key === null ? node.nodeName : `${node.nodeName} ${key}`;
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A log updates itself, and the user may be typing in a field or a dialog.
  if (old.matches(".log, :is(input, select):focus, :popover-open") || old.isEqualNode(fresh))
    return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (name === "open" && (value === null || old.hasAttribute("data-folded"))) continue;
    if (name === "data-folded") continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  updateChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function updateChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const wantedKeys = new Set(wanted.map(keyOf));
  for (const child of [...old.childNodes]) {
    if (!wantedKeys.has(keyOf(child))) child.remove();
  }
  let next = old.firstChild;
  for (const child of wanted) {
    const key = keyOf(child);
    let match = next;
    while (match && keyOf(match) !== key) match = match.nextSibling;
    if (match && match === next) next = match.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) update(match, child);
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
}

// The server opens a step that runs or has failed, but not one that the user has folded.
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target instanceof HTMLDetailsElement) target.toggleAttribute("data-folded", !target.open);
  },
  true,
);
