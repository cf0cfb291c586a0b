"""Cards, builds of torch and full memories, all acted out."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from cilner import CilnerError, Project
from cilner.model import hub
from cilner.model.runtime import devices, nvidia
from cilner.model.runtime.memory import in_parts_that_fit, on_cpu_if_need_be
from corpus import MEDICINE, TRAVEL, sentences

PYTORCH = "--index-url https://download.pytorch.org/whl/"


@pytest.fixture
def machine(monkeypatch):
    """Has nvidia-smi show a small card and another, beside a build of torch."""

    def act(driver=13.0, capability=9.0, mib=81559, cuda="13.0", visible=None):
        def ask(command):
            if len(command) == 1:
                return f"| NVIDIA-SMI 580.1  Driver Version: 580.1  CUDA Version: {driver} |"
            known = f", {capability}" if "compute_cap" in command[-1] else ""
            listing = f"GPU-aa11, Big Card, {mib}{known}\nGPU-bb22, Small Card, 2048{known}\n"
            return None if known and driver < 11.6 else listing

        monkeypatch.setattr(nvidia, "find_cards", lambda: nvidia.read_cards(ask))
        monkeypatch.setattr(nvidia, "cuda_of_torch", lambda: cuda)
        monkeypatch.setattr(hub, "_is_downloaded", lambda name: False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.mps, "is_available", lambda: False)
        monkeypatch.delenv(nvidia.VISIBLE, raising=False)
        if visible is not None:
            monkeypatch.setenv(nvidia.VISIBLE, visible)

    return act


@pytest.mark.parametrize(
    ("setup", "reason", "remedy"),
    [
        ({"cuda": None}, "torch has no CUDA", f"{PYTORCH}cu130"),
        ({"driver": 12.4}, "the driver stops at CUDA 12.4", f"{PYTORCH}cu126"),
        ({"driver": 11.4}, "the driver stops at CUDA 11.4", "Update the NVIDIA driver"),
        ({"capability": 6.1}, "no kernels for the Big Card", f"{PYTORCH}cu126"),
        ({"capability": 12.0, "cuda": "12.6"}, "no kernels", f"{PYTORCH}cu130"),
        ({"capability": 3.5}, "no kernels", "a card this old"),
        ({"visible": ""}, "CUDA_VISIBLE_DEVICES='' hides", "Unset"),
        ({"visible": "2"}, "CUDA_VISIBLE_DEVICES='2' hides", "Unset"),
        ({}, "torch finds no CUDA device", "restart"),
    ],
)
def test_doctor_says_what_keeps_torch_from_the_card(cli, machine, setup, reason, remedy):
    machine(**setup)
    report = json.loads(cli("doctor", "--json").stdout)
    assert report["device"] == "cpu" and len(report["cards"]) == 2
    assert reason in report["reason"] and remedy in report["remedy"]
    assert report["remedy"] in cli("doctor").stdout


def test_a_card_that_runs_no_kernel_is_passed_over(cli, machine, monkeypatch):
    def fail(index):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    machine()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_run_a_kernel", fail)
    assert "Device: cpu" in (said := cli("doctor").stdout) and "no kernels for the Big" in said


def test_torchs_build_is_read_without_loading_it():
    script = "import sys; from cilner.model import hub; hub.choose_encoder('de'); "
    script += "from cilner.model.runtime import nvidia; "
    script += "print(nvidia.cuda_of_torch(), 'torch' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == [str(torch.version.cuda), "False"]


@pytest.mark.parametrize(
    ("setup", "lang", "encoder", "why"),
    [
        ({"cuda": None}, "en", "FacebookAI/roberta-base", "the default for English"),
        ({"mib": "[N/A]"}, "de", "FacebookAI/xlm-roberta-base", "Big Card has room"),
        ({"visible": "1,0"}, "de", hub.MULTILINGUAL_ENCODER, "Small Card has under"),
        ({"visible": "GPU-bb"}, "de", hub.MULTILINGUAL_ENCODER, "Small Card has under"),
        ({"cuda": None}, "de", hub.MULTILINGUAL_ENCODER, "torch has no CUDA"),
    ],
)
def test_init_picks_the_encoder_for_the_card(cli, machine, tmp_path, setup, lang, encoder, why):
    machine(**setup)
    result = cli("init", tmp_path / "new", "--lang", lang)
    assert encoder in result.stdout and why in result.stderr


def test_offline_the_encoder_that_is_here_wins(cli, machine, monkeypatch, tmp_path):
    machine()
    monkeypatch.setattr(hub, "_is_downloaded", lambda name: name == hub.SMALLER_ENGLISH_ENCODER)
    monkeypatch.setattr(hub, "_can_download", lambda name: False)
    assert hub.SMALLER_ENGLISH_ENCODER in cli("init", tmp_path / "new").stdout


def test_batches_on_cuda_follow_the_free_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 0)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 0)
    sizes = []
    for free in (0, 2**30, 2**31, 2**36, 2**37):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device, free=free: (free, 2**37))
        sizes.append(devices.pieces_a_batch(torch.device("cuda")))
    assert 0 < sizes[0] < sizes[1] < sizes[2] < sizes[3] == sizes[4]


@pytest.fixture
def attention(monkeypatch):
    """Notes each call of fused attention, and runs out of memory past `most` windows."""
    real = torch.nn.functional.scaled_dot_product_attention
    seen = SimpleNamespace(most=10**6, calls=0, refused=0, refused_in_training=0)

    def limited(query, *args, **kwargs):
        seen.calls += 1
        if len(query) > seen.most:
            seen.refused += 1
            seen.refused_in_training += torch.is_grad_enabled()
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        return real(query, *args, **kwargs)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", limited)
    return seen


def test_attention_is_fused_whatever_the_encoder_asks_for(tiny_encoder, tmp_path, attention):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"attn_implementation": "eager"}))
    model, _ = hub.load_pretrained(str(folder))
    model(torch.ones((1, 3), dtype=torch.long))
    assert attention.calls


def test_prediction_carries_on_in_smaller_batches(cli, trained, attention):
    texts = [document.text for document in sentences(TRAVEL, 20, [])]
    expected = [[span.key for span in spans] for spans in trained.predict(texts)]
    attention.most = 3
    assert [[span.key for span in spans] for spans in trained.predict(texts)] == expected
    assert attention.refused and any(expected)
    attention.most = 0
    assert "--device cpu" in cli("predict", trained, stdin="Anna ran.", fails=True).stderr


def test_an_update_carries_on_in_smaller_batches(trained: Project, attention, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # hundreds of them would take a minute
    trained.import_documents("medicine", sentences(MEDICINE, 30, ["DRUG"]))
    attention.most = 16
    trained.update(accept=True, settings={"encoder": "tuned", "effort": 0.5})
    assert attention.refused > attention.refused_in_training > 0
    [found] = trained.predict(["Anna took aspirin in Paris."])
    assert "DRUG" in {span.label for span in found}


def test_a_failed_try_is_undone_and_other_errors_pass():
    done = []

    def work(part):
        done.extend(part)
        if len(part) > 1 and 4 in part:
            raise torch.OutOfMemoryError
        return len(part)

    assert in_parts_that_fit(work, range(6), undo=done.clear) == [1] * 6
    assert done == [*range(6)]
    with pytest.raises(RuntimeError, match="size"):
        in_parts_that_fit(lambda part: torch.ones(2) + torch.ones(3), range(6))


def test_only_a_gpu_that_nobody_named_gives_way_to_the_cpu(monkeypatch, caplog):
    def work(device):
        if device != "cpu":
            raise torch.OutOfMemoryError
        return device

    monkeypatch.setattr(devices, "choose_device", lambda: torch.device("cuda"))
    assert on_cpu_if_need_be(work, None) == "cpu" and "CPU takes over" in caplog.text
    with pytest.raises(CilnerError, match="--device cpu"):
        on_cpu_if_need_be(work, "cuda")


def test_an_update_on_the_cpu_never_starts_cuda(project, monkeypatch):
    """With a driver older than torch's build, a card is counted but is not available."""

    def start(*arguments):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    def built_for(check_available=False):
        return None if check_available else torch.device("cuda")

    monkeypatch.setattr(torch.accelerator, "current_accelerator", built_for)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", start)
    project.import_documents("travel", sentences(TRAVEL, 5, ["PER"]))
    for method in ("skd", "joint"):
        assert project.update(method=method, settings={"effort": 0.01}).version.types == ("PER",)


def test_prediction_needs_no_kernel_that_mps_lacks_in_torch_2_6(trained):
    with torch.autograd.profiler.profile() as profile:
        assert any(trained.predict(["Anna lives in Paris."]))
    assert not [event.key for event in profile.key_averages() if "index_copy" in event.key]
