// A mock, so that the example needs no API key. Any of the AI SDK's models can take its place.

import { randomUUID } from "node:crypto";
import { simulateReadableStream, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

type Result = Awaited<ReturnType<MockLanguageModelV3["doStream"]>>;
type Part = Result["stream"] extends ReadableStream<infer Chunk> ? Chunk : never;

const OPENINGS = ["Good question.", "Let me try again.", "Here is another take."];
const USAGE = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};
const timesAsked = new Map<string, number>();

export const tools = {
  weather: tool({
    description: "Today's weather in a city",
    inputSchema: z.object({ city: z.string() }),
    execute: async ({ city }) => `It is 14 °C and cloudy in ${city}.`,
  }),
};

export const model = new MockLanguageModelV3({
  modelId: "mock",
  async doStream({ prompt }) {
    const last = prompt.at(-1);
    const part = last?.role === "system" ? undefined : last?.content[0];
    if (part?.type === "tool-result" && part.output.type === "text") return say(part.output.value);

    const question = part?.type === "text" ? part.text : "";
    const city = /weather in ([^?.!]+)/i.exec(question)?.[1];
    if (city) {
      const input = JSON.stringify({ city });
      return stream(
        [{ type: "tool-call", toolCallId: randomUUID(), toolName: "weather", input }],
        "tool-calls",
      );
    }
    const count = timesAsked.get(question) ?? 0;
    timesAsked.set(question, count + 1);
    return say(
      `${OPENINGS[count % OPENINGS.length]} I am only a mock, so I repeat what you said: ${question}`,
    );
  },
});

function say(text: string) {
  const id = randomUUID();
  const words = text.split(/(?= )/).map((delta): Part => ({ type: "text-delta", id, delta }));
  return stream([{ type: "text-start", id }, ...words, { type: "text-end", id }], "stop");
}

function stream(parts: Part[], reason: "stop" | "tool-calls"): Result {
  const finish: Part = { type: "finish", finishReason: { unified: reason, raw: reason }, usage: USAGE };
  return { stream: simulateReadableStream({ chunks: [...parts, finish], chunkDelayInMs: 60 }) };
}
