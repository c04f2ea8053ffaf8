// Presses the button that names a key, and times each answer. The pages work without it.
const shown = performance.now();

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.closest("a, button, summary")) return;
  const key = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1] ?? event.key; // some layouts need Shift for a digit
  document.querySelector(`button[aria-keyshortcuts="${CSS.escape(key)}"]`)?.click();
});

let sent = false;
addEventListener("pageshow", () => (sent = false));
addEventListener("submit", (event) => {
  if (sent) return event.preventDefault(); // a double tap on "start" would enrol two people
  sent = true;
  setTimeout(() => (sent = false), 3000);
  const timer = event.target.elements.milliseconds;
  if (timer) timer.value = Math.round(performance.now() - shown);
});
