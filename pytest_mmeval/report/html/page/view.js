// The view: the filters, the page of rows, the open sample and the section. The address holds it, and the page is
// drawn from the address, so links, reload and Back work. Only one page of rows is ever in the document.

const PAGE_ROWS = 50;

const rowsElement = document.getElementById("rows");
let latestDrawing = 0;

const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Put a view in the address. Back returns to the one before, unless this only amends it. */
function remember(view, { amends = false } = {}) {
  const hash = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  if (hash === (location.hash || "#")) return;
  if (amends) history.replaceState(null, "", hash);
  else history.pushState(null, "", hash);
}

function go(view, options) {
  remember(view, options);
  return draw();
}

function showMessage(message) {
  rowsElement.replaceChildren(h("p.empty.muted", {}, message));
  document.getElementById("count").textContent = "";
}

/** Whether these rows' details are there, and the reader has not asked for something else meanwhile. */
async function hasDetails(places, drawing) {
  const pending = loadDetails(places);
  if (!pending.length) return true;
  showMessage("Loading…");
  const failure = await Promise.all(pending).then(() => null, (error) => error);
  if (failure && drawing === latestDrawing) showMessage(failure.message);
  return !failure && drawing === latestDrawing;
}

async function draw() {
  const drawing = ++latestDrawing;
  const view = currentView();
  const candidates = candidatesOf(view);
  const words = wordsOf(view);
  offerChoices(view);
  if (!(await hasDetails(words.length ? candidates : [], drawing))) return;
  const matching = candidates.filter((place) => hasWords(place, words));
  const pages = Math.ceil(matching.length / PAGE_ROWS);
  const opened = view.open ? matching.findIndex((place) => rowKey(index.rows[place]) === view.open) : -1;
  const page = opened >= 0 ? Math.floor(opened / PAGE_ROWS) + 1 : Math.max(1, Math.min(pages, parseInt(view.page) || 1));
  const shown = matching.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
  drawPagers(page, pages);
  if (!(await hasDetails(shown, drawing))) return;
  if (shown.length) rowsElement.replaceChildren(...shown.map(sampleRow));
  else showMessage("No sample matches.");
  if (opened >= 0) rowsElement.children[opened % PAGE_ROWS].open = true;
  document.getElementById("count").textContent = countText(matching, shown, page);
}

function countText(matching, shown, page) {
  const samplesIn = (rows) => new Set(rows.map(({ result, id }) => `${result}.${id}`)).size;
  const samples = samplesIn(matching.map((place) => index.rows[place]));
  const first = (page - 1) * PAGE_ROWS;
  const view = currentView();
  const group = index.groups.find(({ key }) => key === view.group);
  const flip = view.flip === "any" ? { label: "better or worse between any two runs" } : index.flips.find(({ key }) => key === view.flip);
  return [
    `${commas(samples)} of ${commas(samplesIn(index.rows))}`,
    samples < matching.length && ` samples, in ${plural(matching.length, "row")} with their repeats`,
    group && ` · ${group.label}`,
    flip && ` · ${flip.label}`,
    shown.length > 1 && orderText(shown),
    matching.length > PAGE_ROWS && `; showing ${commas(first + 1)} to ${commas(first + shown.length)}`,
  ]
    .filter(Boolean)
    .join("");
}

/** By what these rows are sorted, if that is the same for all. */
function orderText(places) {
  const rows = places.map((place) => index.rows[place]);
  const results = distinct(rows.map((row) => index.results[row.result]));
  const orders = distinct(results.map((result) => result.order));
  if (orders.length > 1 || !orders[0]) return "";
  const among = [severalRuns && "run", rows.some((row) => row.repeat > 0) && "repeat"].filter(Boolean).join(" or ");
  return `, ${orders[0]}${among && ` in any ${among}`} first${results.length > 1 ? " in each benchmark" : ""}`;
}

function drawPagers(page, pages) {
  for (const button of document.querySelectorAll("[data-turn]")) {
    button.value = page + Number(button.dataset.turn);
    button.hidden = pages < 2;
    button.disabled = button.value < 1 || button.value > pages;
  }
  for (const select of document.querySelectorAll(".pages")) {
    select.replaceChildren(...Array.from({ length: pages }, (_, at) => new Option(`Page ${at + 1} of ${pages}`, at + 1)));
    select.value = page;
    select.hidden = pages < 2;
  }
}

async function turnTo(page) {
  await go({ ...currentView(), page, open: "", section: "samples" });
  document.getElementById("samples").scrollIntoView();
  rowsElement.querySelector("summary")?.focus({ preventScroll: true });
}

/** After a link or Back. */
async function arrive() {
  await draw();
  const { section } = currentView();
  const opened = rowsElement.querySelector(".sample[open]");
  const isAtSamples = !section || section === "samples";
  const target = isAtSamples && opened ? opened : document.getElementById(section);
  target?.scrollIntoView();
}

function drawColumns() {
  const columns = document.getElementById("columns");
  columns.parentElement.style.setProperty("--runs", index.runs.length);
  columns.parentElement.classList.toggle("crowded", index.runs.length > 5);
  columns.append(h("span", {}, "Sample"), h("span", {}, "Expected"));
  columns.append(...index.runs.map((_, run) => (severalRuns ? runName(run) : h("span", {}, "Outcome and answer"))));
}
