/** Keeps a reviewer's unsaved work in localStorage, so that it outlives the tab and reaches nobody else. */

import { caller, GATEWAY_URL } from "../gateway.js";

/** @param {string[]} path */
const prefixOf = (...path) =>
  ["feedback-gateway-desk", GATEWAY_URL.pathname, caller.actor ?? "", ...path, ""].join("\0");

/** @param {string} prefix */
const keysWith = (prefix) =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix))
    .sort();

/**
 * One kind of work. Each entry has a key of its own, so that tabs do not overwrite each other's.
 * @template T
 */
export class Stored {
  #kind;

  /** @param {string} kind */
  constructor(kind) {
    this.#kind = kind;
  }

  /** @returns {[string, T][]} In the order of their ids. */
  entries() {
    const prefix = prefixOf(this.#kind);
    return keysWith(prefix).map((key) => [
      key.slice(prefix.length),
      JSON.parse(localStorage.getItem(key) ?? "null"),
    ]);
  }

  /** @param {(id: string, value: T | null) => void} listener Called when another tab sets or deletes an entry. */
  follow(listener) {
    addEventListener("storage", ({ key, newValue }) => {
      const prefix = prefixOf(this.#kind);
      if (key?.startsWith(prefix)) listener(key.slice(prefix.length), JSON.parse(newValue ?? "null"));
    });
  }

  /** @param {string} id */
  has(id) {
    return localStorage.getItem(prefixOf(this.#kind) + id) !== null;
  }

  /**
   * @param {string} id
   * @param {T} value
   * @returns {boolean} False if the storage is full. The work then lasts only as long as the page.
   */
  set(id, value) {
    try {
      localStorage.setItem(prefixOf(this.#kind) + id, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }

  /** @param {string} id */
  delete(id) {
    localStorage.removeItem(prefixOf(this.#kind) + id);
  }
}

export function forgetUnsavedWork() {
  for (const key of keysWith(prefixOf())) localStorage.removeItem(key);
}
