// Keeps a page current by asking for it again. Everything else works without scripts.
"use strict";

const every = 3000;
const patience = 20000;

// Replacing what someone is copying, or has reached with the keyboard, would take it from them.
function inUse(part) {
  const selection = getSelection();
  return (!selection.isCollapsed && part.contains(selection.anchorNode)) || part.querySelector(":focus-visible, a:active");
}

async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(patience) });
  if (answer.status >= 500) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const parts = [...document.querySelectorAll("[data-live]")];
  const paused = parts.some(inUse);
  document.getElementById("paused").hidden = !paused;
  if (paused) return;
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
}

async function follow() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(follow, every);
}

setTimeout(follow, every);
