// Keeps what waits for a person current, and a click on the card that it was meant for. Every page and form works without it.
"use strict";

const POLL_MS = 1500;
const byId = (id) => document.getElementById(id);
const { page } = byId("main").dataset;
const list = byId("cards");
const title = document.title;

async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response;
}

// A card never moves or vanishes, so that a click meant for one call cannot land on another.
async function update(waiting) {
  const shown = new Set();
  for (const card of list.children) {
    const times = waiting[card.dataset.id];
    shown.add(card.dataset.id);
    card.querySelector("[data-times]").textContent = times ?? "no longer waiting";
    card.classList.toggle("gone", !times);
    for (const control of card.querySelectorAll("button, select, input")) control.disabled = !times;
  }
  if (Object.keys(waiting).every((id) => shown.has(id))) return;
  const fresh = new DOMParser().parseFromString(await (await get(page)).text(), "text/html");
  list.append(...[...fresh.getElementById("cards").children].filter((card) => !shown.has(card.dataset.id)));
  byId("arrivals").textContent = `Waiting: ${Object.keys(waiting).length}`;
}

async function poll() {
  try {
    const { cards, counts, broken } = await (await get("status")).json();
    for (const [tab, count] of Object.entries(counts)) {
      Object.assign(byId(`count-${tab}`), { textContent: count, hidden: count === 0 });
    }
    const count = counts.approvals + counts.outcomes;
    document.title = count === 0 ? title : `(${count}) ${title}`;
    byId("broken").hidden = !broken;
    // Writing the same text again would have a screen reader repeat it.
    if (broken && byId("broken-why").textContent !== broken) byId("broken-why").textContent = broken;
    if (list) await update(cards[page]);
    byId("offline").hidden = true;
  } catch {
    byId("offline").hidden = false;
  }
  setTimeout(poll, POLL_MS);
}

// The page that follows an answer can arrive within a double click, with the next call's button in the same place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
document.addEventListener("submit", ({ submitter }) => {
  if (submitter?.dataset.busy) submitter.textContent = submitter.dataset.busy;
});
poll();
// For `door.js`.
localStorage.setItem("base", new URL(".", location).pathname);
