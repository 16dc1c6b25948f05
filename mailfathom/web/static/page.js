// Every view works without this file. It adds searching as you type, and the keys.

const form = document.getElementById("search");
const box = document.getElementById("query");
const REFRESH_MILLISECONDS = 2000;

const here = () => location.pathname + location.search;
const all = (selector) => [...document.querySelectorAll(selector)];

// Showing another address without leaving the page

let shown = here(); // This address is on the screen, or on its way there.
let isLoading = false;

async function fetchPage(address) {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(address);
    if (response.status === 401) location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    offline.hidden = true;
    return page.getElementById("main") ? page : null;
  } catch {
    offline.hidden = false;
    return null;
  }
}

function replaceWith(page) {
  const position = all("[data-result]").indexOf(document.activeElement);
  // After an error, the next key still searches the same view with the same filters.
  const replaced = page.querySelector("[data-error]") ? ["main"] : ["sections", "kept", "main"];
  for (const id of replaced) document.getElementById(id).replaceWith(page.getElementById(id));
  all("[data-result]")[position]?.focus();
  document.title = page.title;
  document.getElementById("announcement").textContent = document.querySelector("h1").textContent;
}

// One request runs at a time, so that fast typing cannot queue searches that nobody will see.
async function show(address) {
  shown = address;
  if (isLoading) return;
  isLoading = true;
  document.body.classList.add("loading");
  let loaded;
  while (loaded !== shown) {
    loaded = shown;
    const page = await fetchPage(loaded);
    if (page) replaceWith(page);
  }
  scrollTo(0, 0);
  document.body.classList.remove("loading");
  isLoading = false;
}

// Searching

let isTyping = false; // All that is typed in one go is one step for the Back button.

function search() {
  const filled = [...new FormData(form)].filter(([, value]) => value.trim());
  const parameters = new URLSearchParams(filled).toString();
  const address = form.getAttribute("action") + (parameters && `?${parameters}`);
  if (address === here()) return;
  if (isTyping) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  isTyping = true;
  show(address);
}

box.addEventListener("input", (event) => event.isComposing || search());
box.addEventListener("compositionend", search);
box.addEventListener("blur", () => (isTyping = false));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
  box.blur();
});

// A link to a place within the page causes this event too.
addEventListener("popstate", () => here() === shown || location.reload());

// Remembering the list that a mail was opened from

const rememberedList = () => JSON.parse(sessionStorage.getItem("list")) ?? { results: [] };
const remember = (list) => sessionStorage.setItem("list", JSON.stringify(list));

document.addEventListener("click", (event) => {
  const result = event.target.closest("[data-result]");
  if (!result) return;
  const results = all("[data-result]").map((link) => link.href);
  remember({ address: here(), results, opened: result.href });
});

// Whatever is read belongs to the result that was opened, until another list is shown.
const isReading = () => /^\/(mail|thread)\//.test(location.pathname);

function returnToPlace() {
  const list = rememberedList();
  const back = document.querySelector("[data-to-list]");
  if (list.address === here()) {
    all("[data-result]").find((link) => link.href === list.opened)?.focus();
  } else if (!isReading()) {
    sessionStorage.removeItem("list");
  } else if (back && list.address) {
    back.href = list.address;
  }
  const opened = document.querySelector(".mail.opened");
  if (!opened || performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  opened.focus({ preventScroll: true });
  if (opened !== document.querySelector(".mail")) opened.scrollIntoView();
  const hit = [...opened.querySelectorAll("mark")].find((mark) => mark.checkVisibility?.());
  if (hit?.getBoundingClientRect().bottom > innerHeight) hit.scrollIntoView({ block: "center" });
}

// The keys

function moveFocus(selector, step, block) {
  const items = all(selector);
  const current = items.indexOf(document.activeElement.closest(selector));
  const top = document.querySelector(".top").offsetHeight;
  const isInView = (item) => item.getBoundingClientRect().bottom > top;
  const next = current < 0 ? items.find(isInView) : items[current + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block });
}

// In a list this moves among the results, and in one of them it opens its neighbour.
function moveAmongResults(step) {
  if (document.querySelector("[data-result]")) {
    moveFocus("[data-result]", step, "nearest");
    return;
  }
  const list = rememberedList();
  const current = isReading() ? list.results.indexOf(list.opened) : -1;
  const next = current >= 0 && list.results[current + step];
  if (!next) return;
  remember({ ...list, opened: next });
  location.replace(next);
}

function goBack() {
  const list = rememberedList();
  if (list.opened === location.href) location.assign(list.address);
  else document.querySelector("[data-back]")?.click();
}

const KEYS = {
  "/": () => box.select(),
  j: () => moveAmongResults(1),
  k: () => moveAmongResults(-1),
  o: () => document.activeElement.closest("[data-result]")?.click(),
  n: () => moveFocus("article.mail", 1, "start"),
  p: () => moveFocus("article.mail", -1, "start"),
  u: goBack,
  Escape: goBack,
};

const KEYS_IN_BOX = {
  Escape: () => box.blur(),
  ArrowDown: () => moveFocus("[data-result]", 1, "nearest"),
};

document.addEventListener("keydown", (event) => {
  const action = (event.target === box ? KEYS_IN_BOX : KEYS)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});

// Views that follow the index

let isSubmitting = false;

document.addEventListener("submit", ({ target, submitter }) => {
  if (!target.dataset.slow) return;
  submitter.textContent = target.dataset.slow;
  document.body.classList.add("loading");
  isSubmitting = true;
});

async function refresh() {
  const main = document.getElementById("main");
  const isWanted = () => main.isConnected && !isLoading && !isSubmitting && !document.hidden;
  if ("changing" in main.dataset && isWanted()) {
    const page = await fetchPage(here());
    const focused = document.activeElement.id;
    if (page && isWanted() && !page.getElementById("main").isEqualNode(main)) {
      replaceWith(page);
      document.getElementById(focused)?.focus();
    }
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

// A browser puts back what was last typed, which need not be this address's query.
addEventListener("pageshow", () => document.activeElement === box || form.reset());
returnToPlace();
setTimeout(refresh, REFRESH_MILLISECONDS);
