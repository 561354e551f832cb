/**
 * The shapes on the wire.
 *
 * @typedef {"positive" | "negative"} Rating
 * @typedef {{rating: Rating, note?: string, category?: string}} Value What a rater says of a message.
 * @typedef {Value & {messageId: string, version: string, createdAt: number, updatedAt: number}} Item
 *
 * @typedef {{type: "feedback/message-put", time: number, data: {item: Item}}
 *   | {type: "feedback/message-delete", time: number, data: {messageId: string}}
 *   | {type: "session/reset", time: number}} FeedEvent
 * @typedef {{feed: "session" | "all", sessionId: string, cursor: string, event: FeedEvent, actor?: string}} Change
 *
 * @typedef {object} Info
 * @property {string} version
 * @property {number} maxNoteBytes
 * @property {string[]} categories
 * @property {Record<Rating, {id: string, label: string}[]>} reasons What raters are offered for each thumb.
 * @property {boolean} authRequired
 * @property {boolean} indexing
 *
 * @typedef {{type: string, text?: string, name?: string, arguments?: string, isError?: boolean}} Block
 * @typedef {object} Message
 * @property {string} id
 * @property {"system" | "user" | "assistant" | "tool"} role
 * @property {Block[]} content
 * @property {string | null} parentId
 * @property {"append" | "replacement"} origin
 * @property {string} [model]
 * @property {boolean} rateable
 *
 * @typedef {object} Row
 * @property {string} sessionId
 * @property {string} [title]
 * @property {string} [model]
 * @property {string} [actor]
 * @property {string} question
 * @property {string} answer
 * @property {Item} item
 *
 * @typedef {{positive: number, negative: number}} Counts
 * @typedef {Counts & {key: string | null}} Group
 * @typedef {Counts & {groups: Group[]}} Stats
 */

export {};
