// Choosing and naming on the review pages. The server draws the items; desk.py receives the orders.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const items = () => all("[data-item]");
const labelOf = (item) => Number(item.dataset.item);
const isField = (element) => element.matches?.('input[list="taxa"]');
const fieldFor = (item) => item?.querySelector("input") ?? document.querySelector(".desk input");
const questionOf = (field) => field.parentElement.querySelector(".question");

function openDesk() {
  const channels = {};
  let token, mounted, numbered = 0, unsaved = [], waiting = [], batch, cursor, told, mismatch, typing, ticked = new Set(), leftOut = new Set();

  const current = () => items().find((item) => labelOf(item) === cursor);
  const chosen = () => {
    const shown = items().filter((item) => ticked.has(labelOf(item)));
    return shown.length ? shown : [current()].filter(Boolean);
  };
  const isOpen = (item) => !item.matches(".done, .saving");
  const write = (selector, text) => all(selector).forEach((one) => one.textContent === text || (one.textContent = text));

  function paint() {
    const sheet = document.querySelector("[data-batch]");
    if (!sheet) return;
    if (sheet.dataset.batch !== batch) [batch, cursor, ticked, leftOut] = [sheet.dataset.batch, undefined, new Set(), new Set()];
    if (typing && !typing.field.isConnected) typeOn(typing);
    all("[data-member]").forEach((one) => one.setAttribute("aria-checked", !leftOut.has(Number(one.dataset.member))));
    if (!current() && items().length) cursor = labelOf(items().find(isOpen) ?? items()[0]);
    for (const item of items()) {
      item.classList.toggle("cursor", labelOf(item) === cursor);
      item.classList.toggle("saving", unsaved.some((order) => item.dataset.item in order.names));
      item.querySelector(".tick")?.setAttribute("aria-checked", ticked.has(labelOf(item)));
    }
    write("[data-chosen]", ticked.size ? `${ticked.size} ticked` : "This one");
    document.documentElement.toggleAttribute("data-saving", unsaved.length > 0);
    matchComparison();
  }

  // Until the comparison shows the moth in the blue frame, its suggestions are another moth's.
  function matchComparison() {
    const comparison = document.querySelector("[data-compared]"), before = mismatch;
    const behind = comparison !== null && Number(comparison.dataset.compared) !== cursor;
    comparison?.toggleAttribute("inert", behind);
    mismatch = behind ? `${batch} ${comparison.dataset.compared} ${cursor}` : undefined;
    if (mismatch === before) return;
    // A short wait, so that running along a row does not redraw the comparison for each moth on the way.
    clearTimeout(told);
    if (behind) told = setTimeout(() => document.querySelector(".st-key-desk-cursor") && channels.cursor?.(cursor), 120);
  }

  // A redraw replaces the field that is being typed in. The rest of the name would then be taken for shortcuts.
  function typeOn({ field, label }) {
    const successor = fieldFor(items().find((item) => item.dataset.item === label));
    if (!successor) return (typing = undefined);
    successor.value = field.value;
    questionOf(successor).textContent = questionOf(field).textContent;
    successor.focus({ preventScroll: true });
    successor.setSelectionRange(field.selectionStart, field.selectionEnd);
  }

  function look(item) {
    if (!item) return;
    cursor = labelOf(item);
    item.scrollIntoView({ block: "nearest" });
    paint();
  }

  function send(what, targets = [], name = () => "") {
    const names = Object.fromEntries(targets.map((one) => [labelOf(one), name(one)]));
    unsaved.push({ number: ++numbered, what, names, left_out: [...leftOut] });
    channels.orders?.({ token, orders: unsaved });
    if (targets.length) ticked.clear();
    paint();
    if (!targets.length) return;
    const after = items().indexOf(targets.at(-1));
    look([...items().slice(after), ...items()].find(isOpen));
  }

  // A slip of the finger would make a new species, so a name that is not on the list is asked for twice.
  function sendTyped(targets) {
    const field = fieldFor(targets[0]), name = field.value.trim().replace(/\s+/g, " ");
    if (!name) return field.focus();
    const known = all("#taxa option").some((one) => [one.value, one.label].some((text) => text.toLowerCase() === name.toLowerCase()));
    const question = questionOf(field);
    if (!known && !question.textContent) {
      question.textContent = `“${name}” is a new name. Check its spelling, and press Enter to add it.`;
      return field.focus();
    }
    field.value = question.textContent = "";
    field.blur();
    typing = undefined;
    send("name", targets, () => name);
  }

  function press(button, targets) {
    const { do: what, name } = button.dataset;
    if (["undo", "undo observation", "next"].includes(what)) send(what);
    else if (what === "all") ticked = new Set(ticked.size ? [] : items().filter(isOpen).map(labelOf));
    else if (!targets.length) return;
    else if (what === "typed") sendTyped(targets);
    else if (what === "confirm") confirmNames(targets.filter((one) => !one.matches(".saving")));
    else send(what, targets, () => name ?? "");
  }

  const confirmNames = (targets) => targets.length && send("name", targets, (one) => one.dataset.name);

  function step(key) {
    const shown = items(), at = shown.indexOf(current());
    const across = shown.filter((item) => item.offsetTop === shown[0].offsetTop).length;
    return shown[at + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key]];
  }

  function tick(item, alsoBetween) {
    const shown = items(), ends = [shown.indexOf(current()), shown.indexOf(item)];
    if (!item.querySelector(".tick")) return;
    if (alsoBetween) shown.slice(Math.min(...ends), Math.max(...ends) + 1).forEach((one) => ticked.add(labelOf(one)));
    else if (!ticked.delete(labelOf(item))) ticked.add(labelOf(item));
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest?.("[data-do]"), item = event.target.closest?.("[data-item]");
    if (button) {
      button.blur();
      // The first click of a double click has moved the frame on, so the second would name the next moth.
      if (event.detail <= 1) press(button, item ? [item] : chosen());
    } else if (item && !event.target.closest("a")) {
      if (event.shiftKey || event.ctrlKey || event.metaKey || event.target.closest(".tick")) tick(item, event.shiftKey);
      const member = event.target.closest("[data-member]")?.dataset.member;
      if (member && !leftOut.delete(Number(member))) leftOut.add(Number(member));
      look(item);
    }
    paint();
  });

  document.addEventListener("keydown", (event) => {
    const { target } = event, key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
    if (!document.querySelector("[data-batch]") || event.altKey || event.isComposing) return;
    if (isField(target)) {
      const item = target.closest("[data-item]");
      if (key === "Enter" && !event.repeat) sendTyped(item ? [item] : chosen());
      if (key === "Escape") (target.blur(), (typing = undefined));
      return;
    }
    if (typing || target.closest('input, textarea, [role="listbox"], [role="dialog"], [role="spinbutton"]')) return;
    if ((event.ctrlKey || event.metaKey) && key !== "z") return;
    if (target.closest("a, button") && (key === "Enter" || key === " ")) return;
    const keyed = (within) => within && all("[data-key]", within).find((one) => one.dataset.key === key);
    const button = keyed(current()) ?? keyed(document.querySelector(".desk"));
    const suggested = JSON.parse(current()?.dataset.suggestions ?? "[]")[key - 1];
    if (key?.startsWith("Arrow")) {
      const next = step(key);
      if (next && event.shiftKey) tick(next, true);
      look(next);
    } else if (event.repeat) return;
    else if (key === " ") current() && tick(current());
    else if (key === "Escape") ticked.clear();
    else if (key === "n") fieldFor(current())?.focus();
    else if (suggested) send("name", chosen(), () => suggested);
    else if (button) press(button, chosen());
    else return;
    event.preventDefault();
    paint();
  });

  document.addEventListener("input", ({ target }) => {
    if (isField(target)) questionOf(target).textContent = "";
    if (target.closest(".st-key-reviewer")) {
      document.cookie = `mothwatch-reviewer=${encodeURIComponent(target.value)}; path=/; max-age=31536000; samesite=strict`;
    }
  });
  document.addEventListener("focusin", ({ target }) => {
    typing = isField(target) ? { field: target, label: target.closest("[data-item]")?.dataset.item } : undefined;
  });
  document.addEventListener("pointerdown", ({ target }) => isField(target) || (typing = undefined));
  addEventListener("popstate", () => (typing = undefined));
  addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());
  new MutationObserver(paint).observe(document.body, { childList: true, subtree: true });

  return {
    whenSaved: (then) => (unsaved.length && document.querySelector(".desk") ? (waiting = [then]) : then()),
    hear(data, speak, element) {
      channels[data.channel] = speak;
      if (data.channel !== "orders") return;
      if (token !== data.token && unsaved.length) alert("The dashboard was restarted. Please check your last verdicts.");
      if (token !== data.token) [token, numbered, unsaved] = [data.token, data.done, []];
      unsaved = unsaved.filter((order) => order.number > data.done);
      // Orders that were given while the page was still being drawn had nowhere to go.
      if (unsaved.length && element !== mounted) speak({ token, orders: unsaved });
      mounted = element;
      paint();
      if (!unsaved.length) waiting.splice(0).forEach((then) => then());
    },
  };
}

export default function ({ data, setStateValue, parentElement }) {
  window.mothwatchDesk ??= openDesk();
  window.mothwatchDesk.hear(data, (value) => setStateValue("value", value), parentElement);
}
