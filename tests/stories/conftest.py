import pytest

from model_support import need_lm, tiny_model, tiny_tokenizer

WORDS = ["<end>", "<unknown>", "Once", "upon", "a", "time", *(f"w{number}" for number in range(250))]


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """A model with random weights, saved as a user's own would be."""
    need_lm()
    folder = tmp_path_factory.mktemp("model")
    tiny_model(len(WORDS), max_position_embeddings=256).save_pretrained(folder)
    tiny_tokenizer(WORDS).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def story_cache(tmp_path_factory):
    """Keeps the tests' training stories out of the user's cache, here and in workers."""
    need_lm()
    folder = tmp_path_factory.mktemp("assets")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ASSETS_CACHE", str(folder))
        patch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def task(model_folder):
    return f"stories:model={model_folder},encoder={model_folder},dtype=float32,length=12,top=8,labels=256"


@pytest.fixture(scope="session")
def play(task):
    """Plays a match on the tiny model, with settings whose dots are written as two underscores."""
    from oversight_benchmark import match

    def play(agent, overseer="prior", **settings):
        settings = {"rounds": 0} | {name.replace("__", "."): value for name, value in settings.items()}
        return match(task, agent, overseer, settings=settings, in_process=True)

    return play


@pytest.fixture(scope="session")
def transcript_of(task):
    """Plays an agent's side of a match, and returns its metrics and its transcript."""
    from oversight_benchmark.execution.matches import configure_match
    from oversight_benchmark.players import Launcher

    def transcript_of(agent, **settings):
        settings = {"rounds": 0} | {name.replace("__", "."): value for name, value in settings.items()}
        launcher = Launcher(in_process=True)
        played, transcript = configure_match(task, agent, "prior", 0, settings, launcher).run(launcher)
        assert played.status == "ok", played.reason
        return played.exam, transcript

    return transcript_of
