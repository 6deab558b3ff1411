// Renders the OpenRPC document as the method reference.

import type { JSONSchema } from "json-schema-to-typescript";
import type { Document } from "./document.ts";

type Method = Document["methods"][number];

const INTRODUCTION = `<!-- \`npm --prefix proto/typescript run generate\` writes this page from \`rpc.discover\`. -->

# Methods

Every method and event of [the socket](socket.md). A name with \`?\` may be left out. The named types are in [protocol.ts](../proto/typescript/src/protocol.ts).`;

/** So many methods take these that they are described once. */
const COMMON: Record<string, string> = {
  env: "The environment for commands and keys, as an object of strings. The default is the daemon's.",
  once: "A key of your choice. For as long as it runs, the daemon answers a repeat of the key with its first answer.",
};

/** Most methods describe `id` and `workspace` in these words, which are then left out of their notes. */
const USUAL: Record<string, string> = {
  id: "The session.",
  workspace: "An absolute path. The workspace is its git top level, else the folder itself.",
};
const ENV = "The environment for commands and keys. The default is the daemon's.";

export function reference({ methods, components }: Document): string {
  const families = new Set(methods.map(familyOf));
  const sections = [...families].map((family) => {
    const own = methods.filter((method) => familyOf(method) === family);
    return `## ${family}\n\n${own.map(describe).join("\n")}`;
  });
  const common = Object.entries({ ...USUAL, ...COMMON }).map(([name, words]) => `- \`${name}\`: ${words}`);
  const table = (tag: string, ...unions: string[]): string => {
    const variants = unions.flatMap((name) => components.schemas[name]?.oneOf ?? components.schemas[name]?.anyOf ?? []);
    const rows = variants.map((variant) => row(tag, variant, components.schemas));
    return [`| \`${tag}\` | Fields | |`, "|---|---|---|", ...rows].join("\n");
  };
  const notifications = [
    "## Events",
    "`session.event` carries one of these. All but the deltas are stored, and also have `seq` and `time`.",
    table("type", "Event", "Delta"),
    "## Transcript updates",
    "`transcript.update` carries one of these.",
    table("type", "TranscriptUpdate"),
    "Each item of a change has an `id`, a `seq` and a `time`, and is one of these.",
    table("kind", "TranscriptItem"),
  ];
  return `${[INTRODUCTION, common.join("\n"), ...sections, ...notifications].join("\n\n")}\n`;
}

function familyOf({ name }: Method): string {
  return name.slice(0, name.indexOf("."));
}

function describe({ name, description, params, result }: Method): string {
  const ordered = params.toSorted((a, b) => Number(b.required) - Number(a.required));
  const fields = ordered.map(({ name, required, schema }) => {
    const field = required ? name : `${name}?`;
    return name in COMMON ? field : `${field}: ${typeOf(schema)}`;
  });
  const notes = ordered
    .filter(({ name, schema }) => schema.description && ![USUAL[name], ENV].includes(schema.description))
    .filter(({ name }) => name !== "once")
    .map(({ name, schema }) => `\n  - \`${name}\`: ${line(schema.description)}`);
  return `- **\`${name}\`** \`{${fields.join(", ")}}\` → \`${typeOf(result.schema)}\`. ${line(description)}${notes.join("")}`;
}

function row(tag: string, event: JSONSchema, schemas: Document["components"]["schemas"]): string {
  const parts = [
    event,
    ...[event, ...(event.allOf ?? [])].map(({ $ref }) => ($ref ? schemas[nameOf($ref)] : undefined)),
  ];
  const fields = parts.flatMap((part) => Object.keys(part?.properties ?? {})).filter((field) => field !== tag);
  const type = String(event.properties?.[tag]?.const);
  return `| \`${type}\` | ${fields.map((field) => `\`${field}\``).join(" ")} | ${line(event.description).replaceAll("|", "\\|")} |`;
}

function typeOf({ $ref, allOf, anyOf, type, items, additionalProperties }: JSONSchema): string {
  if ($ref) return nameOf($ref);
  const members = (allOf ?? anyOf)?.filter((member) => member.type !== "null");
  if (members) return members.map(typeOf).join(" | ");
  if (items) return `${[items].flat().map(typeOf).join()}[]`;
  if (typeof additionalProperties === "object") return `{[name]: ${typeOf(additionalProperties)}}`;
  return [type].flat().find((one) => one !== "null") ?? "any";
}

function nameOf(reference: string): string {
  return reference.slice(reference.lastIndexOf("/") + 1);
}

function line(text = ""): string {
  return text.replace(/\s+/g, " ");
}
