// What the page tells the desktop window, if it is in one.

type Message =
  | { type: "attention"; count: number; words: string; pixels: number[]; side: number }
  | { type: "notice"; title: string; body: string; page: string };

const window = (globalThis as { ipc?: { postMessage: (message: string) => void } }).ipc;

export const isDesktop = window !== undefined;

export function tellDesktop(message: Message): void {
  window?.postMessage(JSON.stringify(message));
}
