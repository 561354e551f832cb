/** Finding the page's nodes, and keeping lists of them in step with data. */

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`The page has no fitting #${id}`);
  return /** @type {T} */ (element);
}

/**
 * Gives each key one node for as long as it is listed, so that focus and a click in progress survive.
 * @template T
 */
export class KeyedList {
  #parent;
  #keyOf;
  #create;
  /** @type {Map<unknown, {element: HTMLElement, update(value: T): void}>} */
  #views = new Map();

  /**
   * @param {HTMLElement} parent
   * @param {(value: T) => unknown} keyOf
   * @param {(value: T) => {element: HTMLElement, update(value: T): void}} create
   */
  constructor(parent, keyOf, create) {
    this.#parent = parent;
    this.#keyOf = keyOf;
    this.#create = create;
  }

  /** @param {T[]} values */
  show(values) {
    const focused = document.activeElement;
    const wanted = new Map(values.map((value) => [this.#keyOf(value), value]));
    for (const [key, { element }] of this.#views) {
      if (wanted.has(key)) continue;
      element.remove();
      this.#views.delete(key);
    }
    let next = this.#parent.firstElementChild;
    for (const [key, value] of wanted) {
      const view = this.#views.get(key) ?? this.#create(value);
      this.#views.set(key, view);
      view.update(value);
      if (view.element === next) next = next.nextElementSibling;
      else this.#parent.insertBefore(view.element, next);
    }
    // Moving a node takes its focus away.
    if (focused instanceof HTMLElement && focused !== document.activeElement)
      focused.focus({ preventScroll: true });
  }
}
