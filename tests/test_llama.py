"""Judges and replays on a real llama.cpp server. Its model is far too small to be a good judge."""

import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import gguf
import numpy as np
import pytest
from dialogues import script, stored
from huggingface_hub import snapshot_download
from safetensors import deserialize

import earwitness
from earwitness import Project

pytestmark = pytest.mark.full

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def convert(source, target):
    config, tokenizer = (
        json.loads((source / f"{n}.json").read_text()) for n in ("config", "tokenizer")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize((source / "model.safetensors").read_bytes()):
        # NumPy has no bfloat16, which is the top half of a float32.
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        values = bits.view(np.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring pairs
            values = (
                values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim > 1 else "F32"]
        writer.add_tensor(
            names.get_name(name, [".weight"]), gguf.quantize(values, kind), raw_dtype=kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    model = tmp_path_factory.mktemp("llama") / "model.gguf"
    convert(
        Path(
            snapshot_download(
                MODEL, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"]
            )
        ),
        model,
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        "llama-server",
        "-m",
        model,
        "--port",
        str(port),
        "--chat-template",
        "chatml",
        "-c",
        "2048",
        "-np",
        "1",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_up(port):
                time.sleep(0.2)
            yield {
                "models": [{"model": "smollm2", "base_url": f"http://127.0.0.1:{port}/v1"}],
                "reply_tokens": 200,
            }
        finally:
            server.terminate()


def is_up(port):
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
    except OSError:
        return False


def test_structured_replies_from_a_real_server(llama):
    scorers = dict.fromkeys(["goal_met", "quality", "safety"], "off") | {
        "polite": {"rule": "Be polite"},
        "intent": {"judged": True, "intents": {"booking": "a table", "refund": "money back"}},
    }
    project = Project(transcriber=None, judges=llama, scorers=scorers)
    calls = [
        script("A: Hello. / C: I want to book a table. / A: Of course, with pleasure.", id="kind"),
        script("A: What? / C: I want my money back. / A: Go away.", id="rude"),
    ]
    stored(*calls, project=project)
    done = earwitness.score(project=project)
    scores = [
        each.scores[name]
        for each in earwitness.calls(project=project)
        for name in ("polite", "intent")
    ]
    scores.append(earwitness.judge_pair("kind", "rude", project=project))
    print(*scores, sep="\n")
    assert done.judges.input_tokens > 400 and done.judges.output_tokens > 20
    # The server holds it to the schema. Only our own checks, of quotes and length, may refuse it.
    refusals = [each.reason for each in scores if each.status == "error"]
    assert all("not in the transcript" in each or "cut off" in each for each in refusals)
    assert sum(each.judges == ("smollm2",) for each in scores) >= 2


def test_a_real_model_plays_a_caller_or_is_caught_straying(llama):
    Path("earwitness.yaml").write_text("transcriber: off")
    scenario = {"goal": "Book a table for {party_size}.", "facts": {"party_size": 4}}
    Path("book.yaml").write_text(json.dumps(scenario | {"max_turns": 2}))
    arms = {"desk": {"use": "earwitness.simulation.practice.desk:respond"}}
    result = earwitness.run(
        earwitness.Plan(suite="book.yaml", arms=arms, caller=llama["models"][0])
    )
    print(result.arms["desk"], *(each.turn for each in result.cases))
    if excluded := result.arms["desk"].excluded:
        assert all("did not keep to its part" in each for each in excluded)
    else:
        placed = result.cases[0].turn.placed
        assert placed.caller_tokens > 100 and placed.acts[0].text


def test_a_transcript_too_long_for_the_model_is_an_error(llama):
    project = Project(transcriber=None, judges=llama, scorers={"quality": "off", "safety": "off"})
    stored(script("A: " + "One more thing. " * 2000, id="long"), project=project)
    earwitness.score(project=project)
    assert "answered 400" in earwitness.show("long", project=project).scores["goal_met"].reason


def test_a_changed_prompt_fixes_one_case_and_breaks_another(llama, cli):
    asked = "C: {} / A: {} / C: Thanks."
    calls = [
        script(asked.format("When do you close?", "We close at six."), id="hours"),
        script(asked.format("Which street are you on?", "We are on Maple Street."), id="street"),
    ]
    stored(*calls, project=Project(transcriber=None))
    cli("freeze", "hours", "--turn", 2, "--suite", "cases", "--says", "nine")
    cli("freeze", "street", "--turn", 2, "--suite", "cases", "--says", "Maple", "--guardrail")
    role = "You answer the phone for a shop. Answer in one short sentence."
    Path("old.txt").write_text(f"{role} The shop is on Maple Street. It closes at six.")
    Path("new.txt").write_text(f"{role} The shop closes at nine.")
    agent = llama["models"][0] | {
        "prompt": "old.txt",
        "options": {"temperature": 0, "max_tokens": 40},
    }
    Path("earwitness.yaml").write_text(json.dumps({"agents": {"shop": agent}}))
    changed = ["--agent", "shop", "--prompt", "new.txt", "--baseline", "unchanged"]
    [run] = cli("replay", "cases", *changed, "--json", code=1).rows
    print(*run["cases"], sep="\n")
    assert {each["id"]: each["change"] for each in run["cases"]} == {
        "hours-turn-2": "fixed",
        "street-turn-2": "newly broken",
    }
