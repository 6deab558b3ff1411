// The editor that the page is a panel of, if it is one.

import type { ToEditor, ToPanel } from "./messages.ts";

interface Webview {
  postMessage: (message: ToEditor) => void;
}

const webview = (globalThis as { acquireVsCodeApi?: () => Webview }).acquireVsCodeApi?.();

export const isEditor = webview !== undefined;

export function tellEditor(message: ToEditor): void {
  webview?.postMessage(message);
}

/** Returns what ends that. */
export function hearEditor(listener: (message: ToPanel) => void): () => void {
  const hear = ({ data }: MessageEvent<ToPanel>): void => listener(data);
  addEventListener("message", hear);
  return () => removeEventListener("message", hear);
}
