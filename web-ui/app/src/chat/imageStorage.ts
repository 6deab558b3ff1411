// Keeps the images of drafts in IndexedDB. A single one could fill the storage that holds the drafts' text.

import type { Attachment } from "@reasonix/client";

export interface Attached extends Attachment {
  type: string;
}

const STORE = "images";

function resultOf<Result>(request: IDBRequest<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error ?? new Error("the browser's storage failed"));
  });
}

let database: Promise<IDBDatabase> | undefined;

async function openStore(): Promise<IDBObjectStore> {
  if (!database) {
    const request = indexedDB.open("drafts");
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    database = resultOf(request);
  }
  return (await database).transaction(STORE, "readwrite").objectStore(STORE);
}

export async function loadImages(draft: string): Promise<Attached[]> {
  return ((await resultOf((await openStore()).get(draft))) as Attached[] | undefined) ?? [];
}

/** Resolves once they would survive a reload. */
export async function saveImages(draft: string, images: Attached[]): Promise<void> {
  const store = await openStore();
  if (images.length > 0) store.put(images, draft);
  else store.delete(draft);
  await new Promise((resolve) => (store.transaction.oncomplete = store.transaction.onabort = resolve));
}
