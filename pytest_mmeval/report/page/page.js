// Connects the page's controls.

function startTheme() {
  const button = document.getElementById("theme");
  const root = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((root.colorScheme ? root.colorScheme === "dark" : system.matches) ? "light" : "dark");
  const name = () => (button.textContent = other() === "dark" ? "Dark" : "Light");
  button.onclick = () => {
    root.colorScheme = other();
    name();
  };
  system.onchange = name;
  name();
}

function moveBetweenSamples(event) {
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const neighbour = step && event.target.matches(".sample > summary") && event.target.parentElement[step];
  if (!neighbour) return;
  event.preventDefault();
  neighbour.firstElementChild.focus();
}

startTheme();
startSamples();

const form = document.getElementById("filters");
form.onsubmit = (event) => event.preventDefault();
form.oninput = (event) => {
  if (event.target === filters.result) offerChoices();
  applyFilters();
};
filters.clear.onclick = () => filterBy({});
rowsElement.onkeydown = moveBetweenSamples;

for (const button of document.querySelectorAll("[data-turn]")) {
  button.onclick = () => turnPage(Number(button.dataset.turn));
}

for (const section of document.querySelectorAll(".slices")) {
  const select = section.querySelector("select");
  select.onchange = () => section.querySelectorAll(".panel").forEach((panel, at) => (panel.hidden = at !== select.selectedIndex));
}

for (const button of document.querySelectorAll(".unfold")) {
  button.onclick = () => button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") === "false");
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-result]");
  if (!button) return;
  filterBy(button.dataset);
  document.getElementById("samples").scrollIntoView();
  document.querySelector("#samples h2").focus({ preventScroll: true });
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  filters.text.focus();
});

// One clip at a time. The event does not bubble.
document.addEventListener(
  "play",
  (event) => document.querySelectorAll("audio").forEach((audio) => audio !== event.target && audio.pause()),
  true,
);
