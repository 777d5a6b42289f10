// Saying whom to look for: pictures, a person's id, attributes.

import { api, site } from "./api.js";
import { fill, h } from "./dom.js";
import { field, problem } from "./parts.js";

export function targetFields(person, signal, onChoice = () => {}) {
  const choices = h(".row"), note = h("div"), crops = new Map();

  function offer({ jpeg }, chosen) {
    const button = h("button.choice", {
      type: "button", "aria-pressed": String(chosen), "aria-label": `Picture ${crops.size + 1}`,
      onclick() {
        button.ariaPressed = String(button.ariaPressed !== "true");
        fill(note);
        onChoice();
      },
    }, h("img.thumb", { src: `data:image/jpeg;base64,${jpeg}`, alt: "" }));
    crops.set(button, new Blob([Uint8Array.from(atob(jpeg), (c) => c.charCodeAt(0))]));
    choices.append(button);
  }

  async function take(files) {
    if (!files.length) return;
    crops.clear();
    fill(choices);
    fill(note, h("p.muted", {}, "Looking for people…"));
    try {
      let several = false;
      for (const file of [...files]) {
        const body = new FormData();
        body.append("picture", file);
        const found = await api("photo", "POST", body);
        if (!found.length) throw new Error(`Found nobody in ${file.name}. Crop it to the person.`);
        found.forEach((each) => offer(each, found.length === 1));
        several ||= found.length > 1;
      }
      fill(note, several && h("p.notice", {}, "There are several people. Choose the one you mean."));
      if (!several) onChoice();
    } catch (error) {
      fill(note, problem(error));
    }
    chooser.value = "";
  }

  const chooser = h("input", { type: "file", accept: "image/*", multiple: true, hidden: true, onchange: () => take(chooser.files) });
  const drop = h("button.drop", { type: "button", onclick: () => chooser.click() },
    "Drop or paste pictures of the person, or choose files");
  const listen = (name, work) => document.addEventListener(name, work, { signal });
  listen("dragover", (event) => { event.preventDefault(); drop.classList.add("over"); });
  listen("dragleave", () => drop.classList.remove("over"));
  listen("drop", (event) => { event.preventDefault(); drop.classList.remove("over"); take(event.dataTransfer.files); });
  listen("paste", (event) => take(event.clipboardData.files));

  const suggestions = h("datalist", { id: "attributes" });
  function suggest(typed) {
    const done = typed.replace(/[^,]*$/, "").replace(/,$/, ", ");
    fill(suggestions, site.attributes.map((words) => h("option", { value: done + words })));
  }
  suggest("");

  return {
    pictures: [drop, chooser, choices, note, suggestions],
    fields: [
      field("Attributes", "attributes", { placeholder: "red top, hat", list: "attributes", oninput: (e) => suggest(e.target.value) }),
      field("Person id", "person", { type: "number", min: 1, value: person }),
    ],
    addTo(values) {
      for (const [button, crop] of crops) if (button.ariaPressed === "true") values.append("picture", crop, "crop.jpg");
      return values;
    },
  };
}
