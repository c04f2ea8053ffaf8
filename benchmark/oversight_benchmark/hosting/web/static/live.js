// Keeps the page up to date without moving the reader. All pages work without it.
const EVERY_MS = 3000;
let shown = document.body.innerHTML;

function fillInAddress() {
  for (const element of document.querySelectorAll(".origin")) element.textContent = location.origin;
}

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok || !getSelection().isCollapsed) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (fresh.body.innerHTML === shown) return;
  shown = fresh.body.innerHTML;
  const offsets = [...document.querySelectorAll(".scroll")].map((element) => element.scrollLeft);
  document.title = fresh.title;
  document.body.replaceChildren(...fresh.body.childNodes);
  document.querySelectorAll(".scroll").forEach((element, index) => (element.scrollLeft = offsets[index] ?? 0));
  fillInAddress();
}

async function keepFresh() {
  if (!document.hidden) await refresh().catch(() => {}); // the server may be restarting
  setTimeout(keepFresh, EVERY_MS);
}

fillInAddress();
setTimeout(keepFresh, EVERY_MS);
