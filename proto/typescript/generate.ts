// Writes src/protocol.ts from the OpenRPC document of a built `rx`. With --check, fails if that would change it.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compile, type JSONSchema } from "json-schema-to-typescript";
import { Client } from "./src/client.ts";
import { socketAt } from "./src/node.ts";

interface Document {
  methods: {
    name: string;
    description: string;
    params: { name: string; required: boolean; schema: JSONSchema }[];
    result: { schema: JSONSchema };
  }[];
  components: { schemas: Record<string, JSONSchema>; errors: Record<string, unknown> };
}

const RX = process.env.RX ?? join(import.meta.dirname, "../../target/debug/rx");
const TARGET = join(import.meta.dirname, "src/protocol.ts");

async function discover(): Promise<Document> {
  const home = mkdtempSync(join(tmpdir(), "rx-"));
  const daemon = (...words: string[]): string =>
    execFileSync(RX, ["daemon", ...words], { env: { REASONIX_HOME: home }, encoding: "utf8", stdio: "pipe" });
  try {
    const { socket } = JSON.parse(daemon("start", "--json")) as { socket: string };
    const client = await Client.connect(socketAt(socket));
    return (await client.call("rpc.discover", {})) as Document;
  } finally {
    daemon("stop");
    rmSync(home, { recursive: true });
  }
}

function record(entries: [string, JSONSchema][], required = entries.map(([name]) => name)): JSONSchema {
  return { type: "object", properties: Object.fromEntries(entries), required };
}

/** Restates what the compiler gets wrong. */
function simplify(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const { $ref, allOf, oneOf, properties, required, description } = value as JSONSchema;
  // It would copy a described reference under a new name.
  const reference = $ref ?? (allOf?.length === 1 ? allOf[0]?.$ref : undefined);
  const named = reference && { tsType: reference.split("/").at(-1) };
  // It would drop the fields beside a flattened struct or enum.
  const flattened = named || (oneOf && { oneOf });
  if (flattened && properties) return { description, allOf: [{ type: "object", properties, required }, flattened] };
  return named ? { description, ...named } : value;
}

async function render({ methods, components }: Document): Promise<string> {
  const table = record(
    methods.map(({ name, description, params, result }) => {
      const required = params.filter((param) => param.required).map((param) => param.name);
      const fields = params.map(({ name, schema }): [string, JSONSchema] => [name, schema]);
      const taken = fields.length > 0 ? record(fields, required) : { tsType: "Record<string, never>" };
      return [name, { description, ...record(Object.entries({ params: taken, result: result.schema })) }];
    }),
  );
  const all = { Methods: table, ProblemKind: { enum: Object.keys(components.errors) }, ...components.schemas };
  const options = { bannerComment: "", additionalProperties: false, style: { printWidth: 120 } };
  const types = Object.entries(all).map(([name, schema]) =>
    compile(JSON.parse(JSON.stringify(schema), simplify) as JSONSchema, name, options),
  );
  const banner = "// The daemon's methods and types. `npm run generate` writes this file from `rpc.discover`.\n";
  return [banner, ...(await Promise.all(types))].join("\n");
}

const source = await render(await discover());
if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, source);
} else if (readFileSync(TARGET, "utf8") !== source) {
  console.error("proto/typescript/src/protocol.ts is stale. Build rx, then run `npm run generate` in that package.");
  process.exitCode = 1;
}
