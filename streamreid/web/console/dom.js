// Building elements. Strings always become text, never markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.className = classes.filter(Boolean).join(" ");
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  fill(element, children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export function toast(content, seconds = 6) {
  const list = document.getElementById("toasts");
  const card = content instanceof Node ? content : h(".card", {}, content);
  list.append(card);
  while (list.children.length > 3) list.firstChild.remove();
  setTimeout(() => card.remove(), 1000 * seconds);
}

/** A button that waits for its action, and shows why it failed. */
export function action(label, work, kind = "") {
  return h(`button.${kind}`, {
    type: "button",
    async onclick({ currentTarget: button }) {
      button.disabled = true;
      await work().catch((error) => toast(h(".card.urgent", { role: "alert" }, error.message)));
      button.disabled = false;
    },
  }, label);
}

/** Resolves to the form's values, or to null if the user backs out. */
export function ask(title, text, verb, ...fields) {
  const form = h("form.card", { method: "dialog" }, h("h2", {}, title), h("p.muted", {}, text), fields,
    h(".row", {}, h("button.primary", { value: "yes" }, verb),
      h("button", { formnovalidate: true }, "Cancel")));
  const dialog = document.body.appendChild(h("dialog", {}, form));
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    resolve(dialog.returnValue ? new FormData(form) : null);
    dialog.remove();
  }));
}

export function every(seconds, signal, work) {
  async function turn() {
    if (signal.aborted) return;
    if (!document.hidden) await work().catch(() => {});
    setTimeout(turn, 1000 * seconds);
  }
  setTimeout(turn, 1000 * seconds);
}
