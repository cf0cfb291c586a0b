"""Xia et al. 2022, Learn and Review: ExtendNER, and then again with made-up earlier text."""

import math
from collections.abc import Sequence

from torch import Tensor

from cilner.data import Document, whole_text
from cilner.model.word_tags import TagModel
from cilner.progress import Stage
from cilner.train.course import CLIP, LEAST_STEPS, Course, Snapshot, learner, windows_of
from cilner.train.lessons import Lesson
from cilner.train.loop import train
from cilner.train.task import Learnt
from cilner.train.words import losses
from cilner.train.words.baselines import extend
from cilner.train.words.batch import NO_THRESHOLD, WordBatch
from cilner.train.words.generator import Generator

# Of the budget for new text. Made-up text, as much again, is read beside it.
REVIEW_SHARE = 0.3
MOST_MADE_UP = 3000
GENERATOR_BATCH = 16
GENERATOR_RATE = 2e-2


@learner
def learn(course: Course[TagModel]) -> Learnt:
    reviews = "review" in course.method.parts and not course.inherited.all()
    made_up = _make_up(course) if reviews and course.kept else []
    teacher = course.begin(consults=True, also=made_up)
    batches = course.plan(1 - REVIEW_SHARE if made_up else 1)
    course.fit(batches, lambda lessons: extend(WordBatch(course, lessons), teacher))
    if teacher and made_up:
        _review(course, teacher, made_up)
    if reviews:
        course.model.generators = [*course.model.generators, _train_generator(course)]
    return course.finish(NO_THRESHOLD)


def _make_up(course: Course[TagModel]) -> list[Lesson]:
    """As many sentences as the new text has, a like share from each earlier step."""
    model, lessons = course.model, []
    # Marking them as checked lets the new tags learn there, from the intermediate model.
    fresh = [label for row, label in enumerate(course.task.labels) if not course.inherited[row]]
    for saved in model.generators:
        count = math.ceil(min(len(course.new), MOST_MADE_UP) / len(model.generators))
        for pieces in Generator.from_bytes(saved).to(model.device).sample(count):
            text = model.windower.tokenizer.decode(pieces)
            lessons += course.make_lessons(Document(text, checks=whole_text(text, fresh)))
    return lessons


def _review(course: Course[TagModel], teacher: Snapshot, made_up: Sequence[Lesson]) -> None:
    intermediate = course.snapshot([*course.new, *made_up], "Reading again")

    def loss_of(lessons: Sequence[Lesson]) -> Tensor:
        batch = WordBatch(course, lessons)
        both = losses.join_teachers(batch.teacher(teacher), batch.ask(intermediate), ~batch.is_old)
        return losses.extendner_loss(batch.student(), batch.known(both), batch.tags, batch.taught)

    course.fit(course.plan(REVIEW_SHARE, made_up), loss_of, stage="Reviewing")


def _train_generator(course: Course[TagModel]) -> bytes:
    sentences = [w.pieces[w.bounds[0] : w.bounds[-1]] for w in windows_of(course.new)]
    generator = Generator.for_text(sentences).to(course.model.device)
    steps = math.ceil(course.method.effort * max(LEAST_STEPS, len(sentences) / GENERATOR_BATCH))
    drawn = course.rng.integers(len(sentences), size=(steps, GENERATOR_BATCH))
    batches = [[sentences[index] for index in own] for own in drawn]
    stage = Stage(course.on_progress, "Training the generator", steps)
    groups = [(generator.parameters(), GENERATOR_RATE)]
    train(groups, batches, generator.loss_of, stage, is_mean=True, clip=CLIP)
    return generator.to_bytes()
