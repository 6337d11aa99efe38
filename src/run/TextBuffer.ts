const PIECES_PER_JOIN = 16

/** Text that grows in small pieces. With `+=` each piece would stay two objects for the collector to copy. */
export class TextBuffer {
  private joined = ""
  private pieces: Array<string> = []

  get isEmpty(): boolean {
    return this.joined === "" && this.pieces.length === 0
  }

  add(text: string): void {
    if (text === "" || this.pieces.push(text) < PIECES_PER_JOIN) return
    this.joined += this.pieces.join("")
    this.pieces = []
  }

  get text(): string {
    return this.joined + this.pieces.join("")
  }

  /** Gives all the text, and forgets it. */
  take(): string {
    const { text } = this
    this.joined = ""
    this.pieces = []
    return text
  }
}
