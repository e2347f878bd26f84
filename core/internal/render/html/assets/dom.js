// Builds elements and controls. The files of this folder share one module scope.

// Strings among the children become text nodes, so no name is ever read as markup.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

function button(label, click, attributes = {}) {
  return element("button", { type: "button", click, ...attributes }, label);
}

// A row of buttons of which one is pressed. choose gets its position.
function choice(purpose, labels, chosen, choose) {
  const press = (at) => buttons.forEach((each, i) => each.setAttribute("aria-pressed", i === at));
  const buttons = labels.map((label, at) =>
    button(label, () => {
      press(at);
      choose(at);
    }),
  );
  press(chosen);
  return element("div", { class: "choice", role: "group", "aria-label": purpose }, ...buttons);
}

function swatch(color, ...label) {
  const mark = element("i");
  mark.style.background = `var(--${color})`;
  return element("span", { class: "swatch" }, mark, ...label);
}

// Runs the action for a key's name, and leaves the browser's own shortcuts alone.
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

// Shows a title and [label, value] pairs. Screen readers say it when it changes.
class Readout {
  constructor(className) {
    this.root = element("div", { class: className, role: "status" });
  }

  show(title, facts) {
    const pairs = facts.map(([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, value)));
    this.root.replaceChildren(element("strong", {}, title), element("dl", {}, ...pairs));
  }

  clear() {
    this.root.replaceChildren();
  }
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
