// A listbox of any length: only the visible rows are in the DOM. Arrow keys move, and Enter activates.

const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 36 : 27;
const OVERSCAN_ROWS = 12;

class VirtualList {
  #element;
  #content = { key: "", items: [] };
  #activeIndex = 0;
  #savedOffsets = new Map(); // by content key, so that a list reopens where it was left

  constructor(element) {
    this.#element = element;
    element.onscroll = () => this.#renderRows();
    element.onkeydown = (event) => this.#handleKey(event);
    element.onclick = ({ target }) => {
      const row = target.closest("[role=option]");
      if (row) this.#activate(row.ariaPosInSet - 1);
    };
    new ResizeObserver(() => this.#renderRows()).observe(element);
  }

  // `content` is {key, items, createRow(item), activate(item)}.
  show(content) {
    this.#savedOffsets.set(this.#content.key, [this.#activeIndex, this.#element.scrollTop]);
    const [activeIndex, scrollTop] = this.#savedOffsets.get(content.key) ?? [0, 0];
    this.#content = content;
    this.#activeIndex = clamp(activeIndex, 0, content.items.length - 1);
    this.#element.hidden = !content.items.length;
    this.#element.firstElementChild.style.height = `${content.items.length * ROW_HEIGHT}px`;
    this.#element.scrollTop = scrollTop;
    this.#renderRows();
  }

  #activate(index) {
    this.#activeIndex = index;
    this.#content.activate(this.#content.items[index]);
  }

  #handleKey(event) {
    const element = this.#element;
    const { length } = this.#content.items;
    const page = Math.floor(element.clientHeight / ROW_HEIGHT);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: length, Home: -length }[event.key];
    if (step) {
      this.#activeIndex = clamp(this.#activeIndex + step, 0, length - 1);
      const top = this.#activeIndex * ROW_HEIGHT;
      element.scrollTop = clamp(element.scrollTop, top + ROW_HEIGHT - element.clientHeight, top);
      this.#renderRows();
    } else if (event.key === "Enter" || event.key === " ") {
      this.#activate(this.#activeIndex);
    } else {
      return;
    }
    event.preventDefault();
  }

  #renderRows() {
    const { scrollTop, clientHeight } = this.#element;
    const { items, createRow } = this.#content;
    const start = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - OVERSCAN_ROWS);
    const stop = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + OVERSCAN_ROWS;
    const rows = items.slice(start, stop).map((item, offset) => {
      const index = start + offset;
      return Object.assign(createRow(item), {
        id: `option-${index}`,
        role: "option",
        ariaPosInSet: index + 1,
        ariaSetSize: items.length,
        ariaSelected: index === this.#activeIndex,
        style: `top: ${index * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
      });
    });
    this.#element.firstElementChild.replaceChildren(...rows);
    this.#element.setAttribute("aria-activedescendant", `option-${this.#activeIndex}`);
  }
}
