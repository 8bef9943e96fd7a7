"""A whole evaluation: accuracy, the audit of looks, and generation."""

from dataclasses import dataclass, field

from outfit.core.sections import EvaluationSettings
from outfit.data.dataset import Dataset, Split
from outfit.evaluation.audit import Audit, audit_looks
from outfit.evaluation.generation import GenerationFigures, measure_generation
from outfit.evaluation.intervals import Estimate
from outfit.evaluation.questions import Questions
from outfit.evaluation.ranking import Misses, Table, measure_compatibility
from outfit.evaluation.wording import Wording, wording
from outfit.stylist import Stylist
from outfit.training.account import learnt_in_words


@dataclass(frozen=True)
class Evaluation:
    recipe: str
    model_version: str
    split: Split
    settings: EvaluationSettings
    questions: dict[str, str]  # By kind: a file, or "made".
    left_out: dict[str, int]  # By reason.
    figures: Table
    chance: dict[str, float]  # By figure.
    misses: Misses
    audit: Audit | None
    generation: GenerationFigures | None
    learnt_from: list[str] = field(default_factory=list)

    def left_out_lines(self) -> list[str]:
        lines = []
        for reason, count in self.left_out.items():
            kind, _, why = reason.rpartition(": ")
            figure = "compatibility_auc" if kind == "compatibility" else kind
            lines.append(f"{count:,} not measured{f' for {wording(figure).title}' if kind else ''}: {why}.")
        return lines

    def generation_rows(self) -> list[tuple[Wording, str]]:
        if not (looks := self.generation):
            return []
        even = f"{1 / len(looks.styles):.3f}"
        values = {name: with_interval(estimate) for name, estimate in looks.shares.items()}
        if "style_hit_rate" in values:
            values["style_hit_rate"] += f", and {even} by chance"
        if looks.compatibility_steered and looks.compatibility_unsteered:
            pair = f"{looks.compatibility_steered:.3f} against {looks.compatibility_unsteered:.3f}"
            change = looks.compatibility_steered / looks.compatibility_unsteered - 1
            values["steering_cost"] = f"{pair} ({change:+.1%})"
        values["least_share_led"] = f"{looks.least_share_led:.3f} (an even split gives {even})"
        distinct = f"{looks.distinct_items_added:,} distinct among {looks.items_added:,} added items"
        values["coverage"] = f"{looks.coverage:.3f} ({distinct})"
        return [(wording(name), value) for name, value in values.items()]


def evaluate_stylist(
    stylist: Stylist, recipe: str, dataset: Dataset, questions: Questions, split: Split, settings: EvaluationSettings
) -> Evaluation:
    trained_on = dataset.outfits_in("train")
    accuracy = measure_compatibility(
        Stylist(stylist.model.include_unpublished_items()), trained_on, questions, settings
    )
    return Evaluation(
        recipe=recipe,
        model_version=stylist.version,
        split=split,
        settings=settings,
        questions=questions.sources,
        left_out=dict(accuracy.left_out),
        figures=accuracy.figures,
        chance=accuracy.chance,
        misses=accuracy.misses,
        audit=audit_looks(stylist, trained_on, dataset.outfits_in(split), settings),
        generation=measure_generation(stylist, settings) if settings.look_requests else None,
        learnt_from=learnt_in_words(stylist.model),
    )


def with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"
