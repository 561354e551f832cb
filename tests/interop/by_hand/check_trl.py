"""Two steps of each of TRL's trainers on our files as they are. It downloads a tokenizer, and no weights.

No run collects this file unless it is named. In an environment of its own:

    pip install --editable '.[test]' trl
    pytest tests/interop/by_hand/check_trl.py
"""

import json
import math
import re

import pytest
import trl
from datasets import load_dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl.chat_template_utils import qwen2_5_chat_template

from tests.support import said
from tests.support.documents import code_blocks
from tests.support.processes import run

pytestmark = pytest.mark.filterwarnings("ignore")

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
UP, DOWN = {"rating": "positive"}, {"rating": "negative"}
CALL = {"id": "c", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Brest"}'}}
TOOL = {"name": "tide", "parameters": {"type": "object", "properties": {"port": {"type": "string"}}}}

# Each answer says what it is, so that it can be found among a batch's tokens.
CHATS = [
    {"messages": [said("u1"), said("a1", "GOOD_PLAIN", feedback=UP)]},
    {
        "messages": [
            said("u1"),
            said("a1", "BAD_EARLIER", feedback=DOWN),
            said("u2", "That is wrong."),
            said("a2", "GOOD_LATER", feedback=UP),
        ]
    },
    {
        "tools": [TOOL],
        "messages": [
            said("u1", "When is high water?"),
            said("a1", "BAD_GUESS", feedback=DOWN),
            said("a2", None, tool_calls=[CALL], parentId="u1"),
            said("t1", "11:15", role="tool", tool_call_id="c"),
            said("a3", "GOOD_TOOL", feedback=UP),
        ],
    },
    {
        "messages": [
            said("u1"),
            said("a1", "BAD_LIKED", feedback=UP, review={"status": "resolved", "correction": "GOOD_FIX"}),
        ]
    },
    {
        "messages": [
            said("u1"),
            said("a1", "BAD_OUTVOTED", feedback=[UP, DOWN | {"rater": "r1"}, DOWN | {"rater": "r2"}]),
        ]
    },
]
GOOD = {"GOOD_PLAIN", "GOOD_LATER", "GOOD_TOOL", "GOOD_FIX"}
BAD = {"BAD_EARLIER", "BAD_GUESS", "BAD_LIKED", "BAD_OUTVOTED"}


@pytest.fixture(scope="module")
def tokenizer():
    """With a template that, unlike its own, writes tools and calls."""
    return AutoTokenizer.from_pretrained(TOKENIZER, chat_template=qwen2_5_chat_template)


@pytest.fixture
def model(tokenizer, tmp_path):
    """The folder of a model with one small layer and random weights."""
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    return str(tmp_path / "model")


@pytest.fixture
def export(store, tmp_path):
    assert run("import", "-", "--store", store, input=json.dumps(CHATS)).returncode == 0

    def export(format, name, *flags):
        done = run("export", "--format", format, "--output", tmp_path / name, "--store", store, *flags)
        assert done.returncode == 0, done.stderr
        return str(tmp_path / name)

    return export


@pytest.fixture
def train(export, model, tokenizer, tmp_path):
    """Takes two steps, each on the whole file, and returns the last batch that the loss was computed on."""

    def train(method, format):
        file, batches = export(format, "train.jsonl", "--ids"), []
        dataset = load_dataset("json", data_files=file, split="train", cache_dir=str(tmp_path / "cache"))

        class Watched(getattr(trl, f"{method}Trainer")):
            def compute_loss(self, model, inputs, *args, **options):
                batches.append(dict(inputs))
                return super().compute_loss(model, inputs, *args, **options)

        config = getattr(trl, f"{method}Config")(
            str(tmp_path / "out"),
            max_steps=2,
            per_device_train_batch_size=len(dataset),
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            report_to="none",
        )
        outcome = Watched(model, args=config, train_dataset=dataset, processing_class=tokenizer).train()
        assert (outcome.global_step, len(batches)) == (2, 2)
        assert 0 < outcome.training_loss < math.inf
        return batches[-1]

    return train


@pytest.fixture
def answers_in(tokenizer):
    return lambda tokens: set(re.findall(r"(?:GOOD|BAD)_[A-Z]+", tokenizer.decode(tokens)))


def test_sft_on_completions_learns_every_good_answer_and_only_reads_a_bad_one(train, answers_in):
    batch = train("SFT", "completion")
    assert answers_in(batch["labels"][batch["labels"] != -100]) == GOOD
    assert "BAD_EARLIER" in answers_in(batch["input_ids"].flatten())


def test_sft_on_whole_chats_gets_none_that_holds_a_bad_answer(train, answers_in):
    batch = train("SFT", "sft")
    assert answers_in(batch["labels"][batch["labels"] != -100]) == GOOD - {"GOOD_LATER"}


def test_kto_raises_the_good_answers_and_lowers_the_bad(train, answers_in):
    batch = train("KTO", "kto")
    scored, is_desired = batch["completion_mask"].bool(), batch["label"].bool()[:, None]
    assert answers_in(batch["input_ids"][scored & is_desired]) == GOOD
    assert answers_in(batch["input_ids"][scored & ~is_desired]) == BAD


def test_dpo_prefers_the_good_side_of_each_pair(train, answers_in, tokenizer):
    batch = train("DPO", "dpo")
    halves = zip(batch["input_ids"].chunk(2), batch["completion_mask"].bool().chunk(2), strict=True)
    chosen, rejected = (tokens[scored] for tokens, scored in halves)
    assert answers_in(chosen) == {"GOOD_TOOL", "GOOD_FIX"}
    assert answers_in(rejected) == {"BAD_GUESS", "BAD_LIKED"}
    assert '"port": "Brest"' in tokenizer.decode(chosen)
    assert '"parameters"' in tokenizer.decode(batch["input_ids"].flatten())


def test_the_manuals_example_trains(export, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export("completion", "train.jsonl")
    [code], names = code_blocks("docs/datasets.md", "python"), {}
    exec(code.replace(TOKENIZER, model).replace('"tuned")', '"tuned", use_cpu=True, bf16=False)'), names)
    assert names["trainer"].state.global_step > 0
