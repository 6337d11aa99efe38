// Characters that cannot be seen, or that change how their neighbours read, are spelt out.
/* oxlint-disable no-control-regex */

/** All that draws nothing or passes for a space, except the space, the tab and the line feed. */
const HIDDEN = /((?:(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\u{1d159}])+)/u
/** Emoji and many scripts need joiners, so prose keeps those. */
const DISRUPTIVE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u{e0001}]|\r(?!\n)/gu

const spellOne = (character: string): string => {
  if (character === "\r") return "\\r"
  const hex = (character.codePointAt(0) ?? 0).toString(16)
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`
}

/** A text in pieces. Every second one is a stretch of hidden characters, spelt out. */
export const split = (text: string): ReadonlyArray<string> =>
  text.split(HIDDEN).map((piece, index) => (index % 2 === 0 ? piece : Array.from(piece, spellOne).join("")))

/** Whether a text has any hidden character. */
export const hasHidden = (text: string): boolean => HIDDEN.test(text)

/** A text for reading, which can neither reorder its line nor hide a control character. */
export const prose = (text: string): string => text.replace(DISRUPTIVE, spellOne)
