// Keeps a page current by asking for it again. Everything else works without scripts.
"use strict";

const every = 3000;
const patience = 20000;

// Replacing what someone is copying, or has reached with the keyboard, would take it from them.
function inUse(part) {
  const selection = getSelection();
  return (!selection.isCollapsed && part.contains(selection.anchorNode)) || part.querySelector(":focus-visible, a:active, button:active");
}

async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(patience) });
  if (answer.status >= 500) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const parts = [...document.querySelectorAll("[data-live]")];
  const paused = parts.some(inUse);
  document.getElementById("paused").hidden = !paused;
  if (paused) return;
  // A page that has turned into an error, or back, has other parts.
  if (parts.length != page.querySelectorAll("[data-live]").length) return location.reload();
  keepingPlace(() => {
    for (const part of parts) {
      const fresh = page.getElementById(part.id);
      if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
    }
  });
}

// Someone at the end of growing output stays at its end, and a wide picture stays where it was scrolled to.
function keepingPlace(change) {
  const end = document.querySelector("[data-follow]");
  const atEnd = end && end.getBoundingClientRect().top < innerHeight;
  const left = document.getElementById("drawing")?.scrollLeft;
  change();
  if (atEnd) document.getElementById("end")?.scrollIntoView({ block: "nearest" });
  if (left) document.getElementById("drawing")?.scrollTo({ left });
}

// A picture that is wider than the window begins at the page's own job.
function showSubject() {
  const subject = document.querySelector("#drawing .subject");
  const drawing = document.getElementById("drawing");
  if (subject) drawing.scrollLeft = subject.x.baseVal.value - (drawing.clientWidth - subject.width.baseVal.value) / 2;
}

async function follow() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(follow, every);
}

showSubject();
setTimeout(follow, every);
