"""Triton kernels for the linear chain. ``cuda.py`` launches them, and lists their buffers.

``K`` is the number of tags and ``P`` the next power of two. Log-space vectors are float64, which
costs O(K) a step. The O(K^2) work is a float32 product of exponentials, each at most 1. Where such
a sum is so small that underflow could have changed it, the step is done again in log space.
"""

import triton
import triton.language as tl

_SMALLEST_SUM = tl.constexpr(1e-25)
_LARGEST_LOG_FACTOR = tl.constexpr(40.0)
_NONE = tl.constexpr(float("-inf"))


@triton.jit
def nothing() -> None:
    """Shows whether a kernel can be built and launched at all."""


@triton.jit
def _finite(peak: tl.tensor) -> tl.tensor:
    return tl.where(peak == _NONE, 0.0, peak)


@triton.jit
def _exp(x: tl.tensor) -> tl.tensor:
    return tl.exp(x.to(tl.float32))


@triton.jit
def _scores(
    values: tl.tensor, allowed: tl.tensor, at: tl.tensor, first: tl.tensor, inside: tl.tensor
) -> tl.tensor:
    """Load parameters, with -inf for what is outside or forbidden."""
    if allowed is not None:
        inside = inside & (tl.load(allowed + first + at, mask=inside, other=0) != 0)
    return tl.load(values + at, mask=inside, other=_NONE).to(tl.float32)


@triton.jit(do_not_specialize=["B", "T", "e_b", "e_t", "m_b", "m_t", "y_b", "y_t"])
def prepare(
    emissions: tl.tensor,
    transitions: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    allowed: tl.tensor,
    mask: tl.tensor,
    tags: tl.tensor,
    tables: tl.tensor,
    scores: tl.tensor,
    index: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    e_b: tl.tensor,
    e_t: tl.tensor,
    e_k: tl.tensor,
    m_b: tl.tensor,
    m_t: tl.tensor,
    y_b: tl.tensor,
    y_t: tl.tensor,
    K: tl.constexpr,
    P: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    """The first B programs each move a row's unmasked steps to its front; the rest fill tables."""
    program, k = tl.program_id(0).to(tl.int64), tl.arange(0, P)
    if program < B:
        row = index + program * (2 * T + 1)
        length, done = 0, 0
        while done < T:
            t = done + tl.arange(0, CHUNK).to(tl.int64)
            kept = t < T
            if mask is not None:
                kept = kept & (tl.load(mask + program * m_b + t * m_t, mask=kept, other=0) != 0)
            step = length + tl.cumsum(kept.to(tl.int32), 0) - 1
            tl.store(row + 1 + t, tl.where(kept, step, -1), mask=t < T)
            if tags is not None:
                tag = tl.load(tags + program * y_b + t * y_t, mask=kept, other=0).to(tl.int64)
                tl.store(row + 1 + T + step, tl.where((tag >= 0) & (tag < K), tag, -1), mask=kept)
            source = emissions + program * e_b + t[:, None] * e_t + k[None, :] * e_k
            values = tl.load(source, mask=kept[:, None] & (k < K)[None, :], other=_NONE)
            target = scores + (program * T + step[:, None]) * P + k[None, :]
            tl.store(target, values.to(tl.float32), mask=kept[:, None])
            length += tl.sum(kept.to(tl.int32), 0)
            done += CHUNK
        tl.store(row, length)
    else:
        direction = (program - B) % 2
        j = (program - B) // 2 * 8 + tl.arange(0, 8)
        cells = tl.where(direction == 0, k[:, None] * K + j[None, :], j[None, :] * K + k[:, None])
        logs = _scores(transitions, allowed, cells, 0, (k < K)[:, None] & (j < K)[None, :])
        shift = tl.max(logs, 0)
        table = tables + direction * (2 * P + 2) * P
        tl.store(table + k[:, None] * P + j[None, :], logs)
        tl.store(table + (P + k[:, None]) * P + j[None, :], tl.exp(logs - _finite(shift)[None, :]))
        tl.store(table + 2 * P * P + j, shift)
        first = _scores(start, allowed, j, K * K, j < K)
        last = _scores(end, allowed, j, K * K + K, j < K)
        tl.store(table + (2 * P + 1) * P + j, tl.where(direction == 0, first, last))


@triton.jit
def _product(
    vectors: tl.tensor,
    matrix: tl.tensor,
    K: tl.constexpr,
    P: tl.constexpr,
    ROWS: tl.constexpr,
    DEPTH: tl.constexpr,
    MAX_PLUS: tl.constexpr,
) -> tl.tensor:
    """Return ``vectors[ROWS, K] @ matrix[K, P]``, or its max-plus form. Both are in memory."""
    r, j = tl.arange(0, ROWS)[:, None, None], tl.arange(0, P)[None, None, :]
    neutral: tl.constexpr = _NONE if MAX_PLUS else 0.0
    i, is_used = tl.arange(0, DEPTH)[None, :, None], j < (K + 15) // 16 * 16
    result = tl.full((ROWS, DEPTH, P), neutral, tl.float32)
    # Each tile is loaded a turn ahead, so that all of its loads are under way at once.
    coming = tl.load(matrix + i * P + j, mask=is_used, other=neutral)
    for first in range(0, K, DEPTH):
        left, right = tl.load(vectors + r * P + first + i), coming
        is_needed = is_used & (first + DEPTH < K)
        coming = tl.load(matrix + (first + DEPTH + i) * P + j, mask=is_needed, other=neutral)
        result = tl.maximum(result, left + right) if MAX_PLUS else result + left * right
    return tl.max(result, 1) if MAX_PLUS else tl.sum(result, 1)


@triton.jit
def _log_product(
    vectors: tl.tensor, logs: tl.tensor, K: tl.constexpr, P: tl.constexpr, ROWS: tl.constexpr
) -> tl.tensor:
    """Return the log-sum-exp over i of ``vectors[r, i] + logs[i, j]``, for any magnitudes."""
    r, j = tl.arange(0, ROWS)[:, None], tl.arange(0, P)[None, :]
    peak = tl.full((ROWS, P), _NONE, tl.float64)
    total = tl.zeros((ROWS, P), tl.float32)
    for i in range(K):
        term = tl.load(vectors + r * P + i) + tl.load(logs + i * P + j).to(tl.float64)
        higher = tl.maximum(peak, term)
        total = total * _exp(peak - _finite(higher)) + _exp(term - _finite(higher))
        peak = higher
    return peak + tl.log(total).to(tl.float64)


@triton.jit
def _gold_score(
    tables: tl.tensor,
    scores: tl.tensor,
    tags: tl.tensor,
    length: tl.tensor,
    P: tl.constexpr,
    ROWS: tl.constexpr,
) -> tl.tensor:
    """Return the score of each row's tags; ``scores`` and ``tags`` point at the rows."""
    total = tl.zeros((ROWS, 32), tl.float64)
    done, longest = 0, tl.max(length, 0)
    while done < longest:
        t = done + tl.arange(0, 32)[None, :]
        live = t < length[:, None]
        tag = tl.load(tags[:, None] + t, mask=live, other=-1)
        previous = tl.load(tags[:, None] + t - 1, mask=live & (t > 0), other=2 * P + 1)
        valid = (tag >= 0) & (previous >= 0)
        step = tl.load(scores[:, None] + t * P + tag, mask=valid, other=_NONE).to(tl.float64)
        step += tl.load(tables + previous * P + tag, mask=valid, other=0).to(tl.float64)
        closes = valid & (t == length[:, None] - 1)
        step += tl.load(tables + (4 * P + 3) * P + tag, mask=closes, other=0).to(tl.float64)
        total += tl.where(live, step, 0.0)
        done += 32
    return tl.sum(total, 1)


@triton.jit(do_not_specialize=["B", "T"])
def sweep(
    tables: tl.tensor,
    scores: tl.tensor,
    index: tl.tensor,
    inflows: tl.tensor,
    scratch: tl.tensor,
    values: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    K: tl.constexpr,
    P: tl.constexpr,
    ROWS: tl.constexpr,
    DEPTH: tl.constexpr,
    GOLD: tl.constexpr,
) -> None:
    """Run the forward recursion (direction 0) or the backward one (1) over ROWS rows."""
    direction = tl.program_id(1)
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    k = tl.arange(0, P)[None, :]
    cells = tl.arange(0, ROWS)[:, None] * P + k
    length = tl.load(index + rows * (2 * T + 1), mask=rows < B, other=0)
    table = tables + direction * (2 * P + 2) * P
    wide = scratch + (tl.program_id(0).to(tl.int64) * 2 + direction) * 2 * ROWS * P
    narrow = (wide + ROWS * P).to(tl.pointer_type(tl.float32))
    shift = tl.load(table + 2 * P * P + k).to(tl.float64)
    inflow = tl.load(table + (2 * P + 1) * P + k).to(tl.float64) + tl.zeros((ROWS, P), tl.float64)
    last = tl.zeros((ROWS, P), tl.float64)
    at = (rows * T + direction * (length - 1))[:, None] * P + k
    emission = tl.load(scores + at, mask=(length > 0)[:, None], other=0)
    t, longest = 0, tl.max(length, 0)
    while t < longest:
        live, goes_on = (t < length)[:, None], (t + 1 < length)[:, None]
        if inflows is not None:
            tl.store(inflows + direction.to(tl.int64) * B * T * P + at, inflow, mask=live)
        last = tl.where(live, inflow + emission.to(tl.float64), last)
        at += (1 - 2 * direction) * P
        emission = tl.load(scores + at, mask=goes_on, other=0)
        peak = _finite(tl.max(last, 1))[:, None]
        tl.debug_barrier()
        tl.store(narrow + cells, _exp(last - peak))
        tl.debug_barrier()
        total = _product(narrow, table + P * P, K, P, ROWS, DEPTH, False)
        inflow = peak + shift + tl.log(total).to(tl.float64)
        doubtful = (total < _SMALLEST_SUM) & (emission > _NONE) & (shift > _NONE) & goes_on
        if tl.max(doubtful.to(tl.int32)) > 0:
            tl.store(wide + cells, last)
            tl.debug_barrier()
            inflow = tl.where(doubtful, _log_product(wide, table, K, P, ROWS), inflow)
        t += 1
    if direction == 0:
        last += tl.load(tables + (4 * P + 3) * P + k).to(tl.float64)
        top = _finite(tl.max(last, 1))
        value = top + tl.log(tl.sum(_exp(last - top[:, None]), 1)).to(tl.float64)
        if GOLD:
            tags = index + rows * (2 * T + 1) + 1 + T
            value = _gold_score(tables, scores + rows * T * P, tags, length, P, ROWS) - value
        tl.store(values + rows, tl.where(length > 0, value, 0.0), mask=rows < B)


@triton.jit(do_not_specialize=["B", "T", "u_b"])
def token_gradients(
    tables: tl.tensor,
    scores: tl.tensor,
    index: tl.tensor,
    inflows: tl.tensor,
    upstream: tl.tensor,
    d_emissions: tl.tensor,
    factors: tl.tensor,
    notes: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    u_b: tl.tensor,
    K: tl.constexpr,
    P: tl.constexpr,
    CHUNK: tl.constexpr,
    GOLD: tl.constexpr,
) -> None:
    """Write the emission gradients, and for each token what ``table_gradients`` needs."""
    size = B.to(tl.int64) * T
    token = tl.program_id(0).to(tl.int64) * CHUNK + tl.arange(0, CHUNK)
    row, inside, k = token // T, token < size, tl.arange(0, P)[None, :]
    header = index + row * (2 * T + 1)
    step = tl.load(header + 1 + token % T, mask=inside, other=-1)
    live, follows = step >= 0, step > 0
    weight = tl.load(upstream + row * u_b, mask=live, other=0).to(tl.float32)
    at = (row * T + step)[:, None] * P + k

    after = tl.load(scores + at, mask=live[:, None], other=_NONE).to(tl.float64)
    after += tl.load(inflows + size * P + at, mask=live[:, None], other=0)
    joint = after + tl.load(inflows + at, mask=live[:, None], other=0)
    top = _finite(tl.max(joint, 1))
    marginals = _exp(joint - top[:, None])
    total = tl.sum(marginals, 1)
    total = tl.where(total == 0, 1.0, total)
    marginals = marginals / total[:, None]
    log_z = top + tl.log(total).to(tl.float64)

    before = tl.load(scores + at - P, mask=follows[:, None], other=_NONE).to(tl.float64)
    before += tl.load(inflows + at - P, mask=follows[:, None], other=0)
    peak = tl.max(before, 1)
    shift = tl.load(tables + 2 * P * P + k).to(tl.float64)
    right = tl.where(marginals == 0, _NONE, (after + shift + (peak - log_z)[:, None]))
    is_extreme = tl.max(right.to(tl.float32), 1) > _LARGEST_LOG_FACTOR

    if GOLD:
        weight = -weight
        tag = tl.load(header + 1 + T + step, mask=live, other=-1)
        marginals -= (k == tag[:, None]).to(tl.float32)
    gradient = marginals * weight[:, None]
    tl.store(d_emissions + token[:, None] * K + k, gradient, mask=inside[:, None] & (k < K))
    left = _exp(before - _finite(peak)[:, None]) * weight[:, None]
    tl.store(factors + token[:, None] * P + k, left, mask=inside[:, None])
    right = tl.where(is_extreme[:, None], 0.0, _exp(right))
    tl.store(factors + (size + token[:, None]) * P + k, right, mask=inside[:, None])
    tl.store(notes + token, weight.to(tl.float64), mask=inside)
    tl.store(notes + size + token, tl.where(is_extreme, log_z, _NONE), mask=inside)


@triton.jit(do_not_specialize=["B", "T", "share"])
def table_gradients(
    tables: tl.tensor,
    scores: tl.tensor,
    index: tl.tensor,
    inflows: tl.tensor,
    d_emissions: tl.tensor,
    factors: tl.tensor,
    notes: tl.tensor,
    d_tables: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    share: tl.tensor,
    K: tl.constexpr,
    P: tl.constexpr,
    TILE: tl.constexpr,
    CHUNK: tl.constexpr,
    GOLD: tl.constexpr,
) -> None:
    """Sum one tile of the transition, start and end gradients over ``share`` tokens."""
    size = B.to(tl.int64) * T
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    j = tl.program_id(1) * TILE + tl.arange(0, TILE)
    cells = i[:, None] * P + j[None, :]
    scaled = tl.zeros((TILE, TILE), tl.float32)
    plain = tl.zeros((TILE, TILE), tl.float32)
    d_start = tl.zeros((CHUNK, TILE), tl.float32)
    d_end = tl.zeros((CHUNK, TILE), tl.float32)
    first = tl.program_id(2).to(tl.int64) * share
    stop = tl.minimum(first + share, size)
    while first < stop:
        token = first + tl.arange(0, CHUNK)
        inside = token < stop
        left = tl.load(factors + token[None, :] * P + i[:, None], mask=inside[None, :], other=0)
        right = tl.load(factors + (size + token[:, None]) * P + j, mask=inside[:, None], other=0)
        scaled = tl.dot(left, right, scaled, input_precision="ieee")
        header = index + token // T * (2 * T + 1)
        step = tl.load(header + 1 + token % T, mask=inside, other=-1)
        if GOLD:
            weight = tl.load(notes + token, mask=inside, other=0).to(tl.float32)
            tag = tl.load(header + 1 + T + step, mask=step > 0, other=-1)
            previous = tl.load(header + T + step, mask=step > 0, other=-1)
            sources = tl.where(previous[None, :] == i[:, None], -weight[None, :], 0.0)
            targets = (tag[:, None] == j[None, :]).to(tl.float32)
            plain = tl.dot(sources, targets, plain, input_precision="ieee")
        if tl.program_id(0) == 0:
            closes = step == tl.load(header, mask=inside, other=-1) - 1
            place = d_emissions + token[:, None] * K + j[None, :]
            d_start += tl.load(place, mask=(step == 0)[:, None] & (j < K)[None, :], other=0)
            d_end += tl.load(place, mask=closes[:, None] & (j < K)[None, :], other=0)
        if tl.max(tl.load(notes + size + token, mask=inside, other=_NONE), 0) > _NONE:
            for n in range(CHUNK):
                one = first + n
                log_z = tl.load(notes + size + one, mask=one < stop, other=_NONE)
                if log_z > _NONE:
                    at = (one // T * T + tl.load(index + one // T * (2 * T + 1) + 1 + one % T)) * P
                    before = tl.load(inflows + at - P + i) + tl.load(scores + at - P + i)
                    after = tl.load(inflows + size * P + at + j) + tl.load(scores + at + j)
                    pairs = before[:, None] + tl.load(tables + cells) + after[None, :] - log_z
                    plain += _exp(pairs) * tl.load(notes + one).to(tl.float32)
        first += CHUNK
    out = d_tables + tl.program_id(2) * (K + 2) * K
    gradient = scaled * tl.load(tables + P * P + cells) + plain
    tl.store(out + i[:, None] * K + j[None, :], gradient, mask=(i < K)[:, None] & (j < K)[None, :])
    if tl.program_id(0) == 0:
        tl.store(out + K * K + j, tl.sum(d_start, 0), mask=j < K)
        tl.store(out + K * K + K + j, tl.sum(d_end, 0), mask=j < K)


@triton.jit(do_not_specialize=["B", "T"])
def viterbi(
    tables: tl.tensor,
    scores: tl.tensor,
    index: tl.tensor,
    scratch: tl.tensor,
    paths: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    K: tl.constexpr,
    P: tl.constexpr,
    ROWS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Decode ROWS rows. The best prefix scores overwrite ``scores``, and the backtrace finds each
    predecessor from them, so no pointers are stored."""
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    k = tl.arange(0, P)[None, :]
    header = index + rows * (2 * T + 1)
    length = tl.load(header, mask=rows < B, other=0)
    vectors = scratch + tl.program_id(0).to(tl.int64) * ROWS * P
    inflow = tl.load(tables + (2 * P + 1) * P + k) + tl.zeros((ROWS, P), tl.float32)
    spoilt = tl.zeros((ROWS, P), tl.int32)
    at = scores + rows[:, None] * T * P + k
    emission = tl.load(at, mask=(length > 0)[:, None], other=0)
    t, longest = 0, tl.max(length, 0)
    while t < longest:
        spoilt |= ((emission != emission) | (emission == -_NONE)).to(tl.int32)
        # Both the emissions and the sums are kept near zero, where float32 is finest.
        best = inflow + (emission - _finite(tl.max(emission, 1))[:, None])
        best -= _finite(tl.max(best, 1))[:, None]
        emission = tl.load(at + (t + 1) * P, mask=(t + 1 < length)[:, None], other=0)
        tl.debug_barrier()
        tl.store(at + t * P, best, mask=(t < length)[:, None])
        tl.store(vectors + tl.arange(0, ROWS)[:, None] * P + k, best)
        tl.debug_barrier()
        inflow = _product(vectors, tables, K, P, ROWS, DEPTH, True)
        t += 1

    incoming = tables + (2 * P + 2) * P
    failed = tl.max(spoilt, 1) > 0
    tag = tl.full((ROWS,), 2 * P + 1, tl.int32)  # The row of the end scores.
    while t > 0:
        t -= 1
        live = t < length
        through = tl.load(at + t * P, mask=live[:, None], other=0)
        through += tl.load(incoming + tag[:, None] * P + k)
        peak, winner = tl.max(through, 1, return_indices=True)
        failed |= live & ~(peak > _NONE)
        tag = tl.where(live, winner, tag)
        tl.store(header + 1 + T + t, tag, mask=live)
    tl.debug_barrier()
    while t < T:
        place = t + tl.arange(0, 128)[None, :]
        inside = (rows < B)[:, None] & (place < T)
        step = tl.load(header[:, None] + 1 + place, mask=inside, other=-1)
        found = (step >= 0) & ~failed[:, None]
        path = tl.load(header[:, None] + 1 + T + step, mask=found, other=-1)
        tl.store(paths + rows[:, None] * T + place, path, mask=inside)
        t += 128
