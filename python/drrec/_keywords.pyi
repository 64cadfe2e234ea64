# Written by: python -c "from drrec._keywords import stub; print(stub(), end='')"

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, TypedDict

READING: dict[str, str]
OPTIONS: dict[str, str]

class ReadKeywords(TypedDict, total=False):
    user_column: str | int | None
    item_column: str | int | None
    time_column: str | int | None
    rating_column: str | int | None
    weight_column: str | int | None
    time_of_day_column: str | int | None
    history_column: str | int | None
    event_column: str | int | None
    target: str | None
    event_weights: str | Mapping[str, float] | None
    list_separator: str | None
    format: str | None
    header: bool | None
    delimiter: str | None
    skip_lines: int | None
    time_format: str | None
    date_order: str | None
    where: str | Sequence[str] | None
    min_rating: float | None
    since: str | date | None
    until: str | date | None
    min_count: int | None
    keep_all_rows: bool | None
    ignore_schema: bool | None

class TrainKeywords(ReadKeywords, total=False):
    half_life: float | str | timedelta
    parts: str
    no_dro: bool
    dim: int
    repeats: float
    loss: str
    negatives: int
    shared_by: int
    tau: float
    l2: float
    id_rate: float
    features: float
    layers: int
    alpha: float
    gamma: float
    lr: float
    normalization: str
    candidates: int
    add_edges_every: int
    popularity_penalty: float
    precision: str
    beta1: float
    beta2: float
    lr_half_life: float
    spectral_rounds: int
    trend: float
    storage: str
    recipe: str
    interests: int
    dropout: float
    lambda_: float
    max_over_interests: bool
    variance_penalty: float
    hard_negatives: float
    mean_one: bool
    group_dro: float
    history_length: int
    batch: int
    lazy_adam: bool
    item_optimizer: str
    hidden: int
    sigma: float
    order: str
    min_history: int
    positions: str
    scoring: str
    power: float
    user_damping: float
    second_step: float
    neighbours: int
    third_step: float
    distance_decay: float
    backward: float
    window: int
    kept: int
    damping: float
    history_damping: float
    recency: float
    l2_power: float
    exact_items: int
    block: int
    least_similarity: float
    flatness: float
    ideal_pass: float
    rank: int
    degree: int
    function: str
    windows: int
    period: float | str | timedelta
    steps: int
    contrast: float
    rivals: str
    edge_dropout: float
    noise: float
    augmentation: float
    independence: float
    popularity_loss: float
    alignment: float
    uniformity: float
    generator_lr: float
    residual: float
    sharpness: float
    weighting: str
    links: int
    peers: int
    teacher_epochs: int
    blocks: int
    heads: int
    rounds: int
    prototypes: int
    levels: int
    counterfactuals: int
    clip: float
    odds_power: float

def keyword_of(option: str) -> str: ...
def require_known(keywords: Mapping[str, object], known: Iterable[str]) -> None: ...
def document(function: Callable[..., Any], with_options: bool = False) -> None: ...
def stub() -> str: ...
