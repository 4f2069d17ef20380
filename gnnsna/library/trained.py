"""What `gnnsna.load` gives: one kept run, or the average of several, ready to be applied."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gnnsna.datasets.dataset import Dataset
from gnnsna.errors import require
from gnnsna.library.trained_data import ReadSettings, dataset_from
from gnnsna.library.trained_pairs import pairs_from
from gnnsna.library.trained_run import TrainedRun
from gnnsna.tasks.decoders import Columns, Decoder, Query


@dataclass(frozen=True)
class Answers:
    """The average `estimates` [n, K] of runs with these `decoders`, and the query of each."""

    decoders: Sequence[Decoder]
    queries: Sequence[Query]
    estimates: np.ndarray

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """[n]: the mean of what each run's decoder makes of the average, if it gives any."""
        each = [
            chances
            for decoder, query in zip(self.decoders, self.queries, strict=True)
            if (chances := decoder.confidence(self.estimates, query)) is not None
        ]
        return np.mean(each, axis=0) if each else None


class Trained:
    """Applies `runs`, which share their settings but for the split and the seed.

    Every method takes the same `data`, which is one of these:

    - nothing, for the graph that the runs were trained on;
    - PyG's `Data`, a mapping with its fields, or the arrays `x` [N, F] and `edge_index` [2, E];
    - for a model of whole graphs, a list of `Data` or a PyG dataset, with an answer for each;
    - dataset settings as on the command line, such as "dataset.edges=new.csv";
    - a `Dataset` that `dataset` has given, so that files are read only once.

    The results have a row for each of its N nodes, in its order. A model of links answers for
    `pairs` instead: a file, P pairs of ids, or a tensor [2, P].

    Args:
        runs: One or more. Their estimates are averaged.
        read_settings: Turns dataset settings into a dataset's config. `gnnsna.load` supplies it.
        say: Is given each note about the data, such as the number of unseen categories.
    """

    def __init__(
        self,
        runs: Sequence[TrainedRun],
        read_settings: ReadSettings | None = None,
        say: Callable[[str], None] = lambda note: None,
    ) -> None:
        self.runs, self._read_settings, self._say = runs, read_settings, say
        self.decoder = runs[0].predictor.decoder

    def __repr__(self) -> str:
        settings, ids = self.runs[0].settings, [run.record.id for run in self.runs]
        names = (f"{key}={settings[key]['name']}" for key in ("dataset", "task", "model"))
        return f"Trained({', '.join(names)}, runs={ids})"

    def dataset(self, *data: Any) -> Dataset:
        """`data`, read as the training data was. Its `node_ids` [N] name the rows of results."""
        if all(each is None for each in data):
            return self.runs[0].own_dataset
        dataset = dataset_from(data, self.runs[0], self._read_settings)
        for note in dataset.notes:
            self._say(note)
        return dataset

    def predict(self, *data: Any, pairs: Any = None) -> np.ndarray:
        """Each node's class [N], number [N], numbers [N, T] or labels [N, L]; or links [P].

        Classes are integers if all their names are, and otherwise text.
        """
        return self.decoder.predict(self._answers(data, pairs).estimates)

    def probabilities(self, *data: Any, pairs: Any = None) -> np.ndarray:
        """The model's probability [N, C] of each of `class_names`."""
        require(self.class_names, "This model's predictions have no probabilities; use predict.")
        return self.decoder.probabilities(self._answers(data, pairs).estimates)

    @property
    def class_names(self) -> list[str]:
        """What each column of `probabilities` stands for."""
        return self.decoder.class_names()

    def confidence(self, *data: Any, pairs: Any = None) -> np.ndarray:
        """The chance [N] that each prediction is right."""
        chances = self._answers(data, pairs).confidence
        require(chances is not None, "This model's predictions have no confidence; use predict.")
        return np.asarray(chances)

    def table(self, *data: Any, pairs: Any = None) -> Columns:
        """The columns [N] of `gnnsna predict`, by name, as `pandas.DataFrame` takes them."""
        answers, decoder = self._answers(data, pairs), self.decoder
        columns = decoder.keys(answers.queries[0]) | decoder.columns(answers.estimates)
        if answers.confidence is not None:
            columns["confidence"] = answers.confidence
        chances = zip(self.class_names, decoder.probabilities(answers.estimates).T, strict=True)
        return columns | {f"p_{name}": column for name, column in chances}

    def outputs(self, *data: Any) -> np.ndarray:
        """The model's own outputs [N, O], as in outputs.npy. Several runs' stand side by side."""
        return np.hstack([outputs for outputs, _ in self._outputs(data)])

    def embed(self, *data: Any) -> np.ndarray:
        """The embeddings [N, D]. Several runs' stand side by side, since their axes differ."""
        return np.hstack([embeddings for _, embeddings in self._outputs(data)])

    def layers(self, *data: Any) -> list[np.ndarray]:
        """Each hidden layer's output [N, width], with the embeddings last. Runs as in `embed`."""
        dataset = self.dataset(*data)
        of_runs = (run.layers(run.pass_on(dataset)) for run in self.runs)
        return [np.hstack(layer) for layer in zip(*of_runs, strict=True)]

    def _outputs(self, data: Sequence[Any]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        dataset = self.dataset(*data)
        return (run.outputs(run.pass_on(dataset)) for run in self.runs)

    def _answers(self, data: Sequence[Any], pairs: Any) -> Answers:
        self.decoder.check_pairs(pairs)
        dataset = self.dataset(*data)
        settings = self.runs[0].settings["dataset"]
        rows = None if pairs is None else pairs_from(pairs, dataset, settings, self._say)
        decoders, queries, total = [run.predictor.decoder for run in self.runs], [], np.float64(0)
        for run, decoder in zip(self.runs, decoders, strict=True):
            on = run.pass_on(dataset)
            queries.append(Query(dataset, on.graph, rows))
            total = total + decoder.estimate(run.outputs(on)[0], queries[-1])
        return Answers(decoders, queries, np.asarray(total / len(self.runs)))
