/* The bodies of kernels/steps/storage.h. */
#ifndef KERNELS_STEPS_STORAGE_BODY_H
#define KERNELS_STEPS_STORAGE_BODY_H

#include "kernels/steps/element.h"
#include "kernels/steps/storage.h"
#include "kernels/steps/team.h"

STEP int32_t mapped_row(const int32_t *map, int64_t stored_row)
{
    return map ? map[stored_row] : (int32_t)stored_row;
}

STEP int32_t share_of(RowShare share, int32_t length)
{
    return length <= share.limit ? length : share.cut ? share.limit : 0;
}

/* The columns of a stored row, which must not be a padding row. */
STEP const int32_t *columns_of(const Slices *slices, const Csr *pattern, int64_t stored_row)
{
    return pattern->column + pattern->start[mapped_row(slices->row, stored_row)];
}

STEP void flag_leftover_rows_step(const struct flag_leftover_rows *a, int64_t row)
{
    a->flags[row] = a->start[row + 1] - a->start[row] > a->share.limit;
}

STEP void slice_lengths_step(const struct slice_lengths *a, int64_t i)
{
    int32_t length = 0;

    if (i < a->slices.rows) {
        int32_t row = mapped_row(a->slices.row, i);

        length = share_of(a->share, a->start[row + 1] - a->start[row]);
    }
    a->slices.length[i] = length;
}

STEP void slice_sort_keys_step(const struct slice_sort_keys *a, int64_t i)
{
    a->keys[i] = (uint64_t)((int32_t)i / a->window) * ((uint64_t)a->limit + 1) + (uint64_t)(a->limit - a->length[i]);
}

STEP void slice_widths_step(const struct slice_widths *a, int64_t slice)
{
    const Slices *s = &a->slices;
    int64_t first = (slice - (int32_t)slice % a->group) * s->lanes, end = first + (int64_t)a->group * s->lanes;
    int32_t width = a->least, leader = 0, longest = 0;

    for (int64_t i = first; i < end && i < s->rows; i++) {
        int32_t length = s->length[i];

        width = length > width ? length : width;
        if (i >> s->shift == slice && length > longest) {
            longest = length;
            leader = (int32_t)i & (s->lanes - 1);
        }
    }
    a->widths[slice] = width;
    a->leaders[slice] = leader;
}

STEP void slice_headers_step(const struct slice_headers *a, int64_t slice)
{
    Slice header = {a->first_slot[slice], a->first_slot[slice + 1] - a->first_slot[slice], 0, a->kind};

    a->slices.slices[slice] = header;
}

STEP int32_t broken_runs_of(const int32_t *column, int32_t length, int32_t broken)
{
    for (int32_t run = 2; run <= LONGEST_RUN; run++) {
        bool whole = !(broken >> run & 1) && length % run == 0;

        for (int32_t j = 1; whole && j < length; j++)
            whole = j % run == 0 || column[j] == column[j - 1] + 1;
        broken |= !whole << run;
    }
    return broken;
}

STEP void slice_match_step(const struct slice_match *a, int64_t i)
{
    const Slices *s = &a->slices;
    int64_t slice = i >> s->shift, leader = (slice << s->shift) + a->leaders[slice];
    const int32_t *own = columns_of(s, &a->pattern, i), *lead = columns_of(s, &a->pattern, leader);
    int32_t length = s->length[i], lead_length = s->length[leader], shift = (int32_t)(i - leader);
    int32_t known = *a->broken_runs, broken = broken_runs_of(own, length, known), matched = 0;

    if (broken != known)
        atomic_or(a->broken_runs, broken);
    for (int32_t j = 0; j < lead_length && matched < length && lead[j] + shift <= own[matched]; j++)
        matched += lead[j] + shift == own[matched];
    if (matched < length)
        s->slices[slice].kind = SLICE_NARROW;
}

/* A row as long as the leader fills every slot that the leader fills. */
STEP Slot shared_slot(const struct slice_slots *a, int64_t first_row, int32_t leader, int32_t slot)
{
    const Slices *s = &a->slices;
    int32_t full = s->length[first_row + leader];
    Slot result = {0, 0};

    if (slot >= full)
        return result;
    result.base = columns_of(s, &a->pattern, first_row + leader)[slot] - leader;
    for (int32_t lane = 0; lane < s->lanes; lane++) {
        int32_t length = s->length[first_row + lane];

        if (length == full
            || (length
                && find_sorted(columns_of(s, &a->pattern, first_row + lane), 0, length, result.base + lane) >= 0))
            result.mask |= 1u << lane;
    }
    return result;
}

/* The base is the lowest column in the slot, and the mask says how far above it the highest lies. */
STEP Slot indexed_slot(const struct slice_slots *a, int64_t first_row, int32_t entry)
{
    const Slices *s = &a->slices;
    int32_t lowest = INT32_MAX, highest = -1;
    Slot result = {0, 0};

    for (int64_t i = first_row; i < first_row + s->lanes; i++) {
        if (entry >= s->length[i])
            continue;

        int32_t column = columns_of(s, &a->pattern, i)[entry];

        lowest = column < lowest ? column : lowest;
        highest = column > highest ? column : highest;
    }
    if (highest >= 0) {
        result.base = lowest;
        result.mask = (uint32_t)(highest - lowest);
    }
    return result;
}

STEP void slice_slots_step(const struct slice_slots *a, int64_t i)
{
    const Slices *s = &a->slices;
    int64_t slice = i >> s->shift, first_row = slice << s->shift;
    Slice header = s->slices[slice];
    Slot *slots = s->slots + header.first_slot;

    for (int32_t slot = (int32_t)(i - first_row); slot < header.width; slot += s->lanes) {
        if (header.kind == SLICE_SHARED) {
            slots[slot] = shared_slot(a, first_row, a->leaders[slice], slot);
        } else if (slot < header.width / s->run) {
            Slot found = indexed_slot(a, first_row, slot * s->run);

            slots[slot] = found;
            if (found.mask > UINT16_MAX)
                s->slices[slice].kind = SLICE_WIDE;
        }
    }
}

STEP void slice_index_sizes_step(const struct slice_index_sizes *a, int64_t slice)
{
    Slice header = a->slices.slices[slice];
    int32_t indices = header.width / a->slices.run;

    a->sizes[slice] = header.kind == SLICE_SHARED ? 0 : header.kind == SLICE_NARROW ? (indices + 1) / 2 : indices;
}

STEP void slice_indices_step(const struct slice_indices *a, int64_t i)
{
    const Slices *s = &a->slices;
    int64_t slice = i >> s->shift;
    int32_t lane = (int32_t)i & (s->lanes - 1), length = s->length[i];
    int32_t kind = s->slices[slice].kind, indices = s->slices[slice].width / s->run;

    if (lane == 0)
        s->slices[slice].first_index = a->first_index[slice];
    if (kind == SLICE_SHARED)
        return;

    const int32_t *column = length ? columns_of(s, &a->pattern, i) : a->pattern.column;
    const Slot *slots = s->slots + s->slices[slice].first_slot;
    int32_t *wide = s->indices + (int64_t)a->first_index[slice] * s->lanes;

    for (int32_t t = 0; t < indices; t++) {
        bool used = t * s->run < length;

        if (kind == SLICE_WIDE)
            wide[t * s->lanes + lane] = column[used ? t * s->run : 0];
        else
            ((uint16_t *)wide)[t * s->lanes + lane] = (uint16_t)(used ? column[t * s->run] - slots[t].base : 0);
    }
    if (s->diagonal && i < s->rows)
        s->diagonal[i] = find_sorted(column, 0, length, mapped_row(s->row, i));
}

STEP void run_lengths_step(const struct run_lengths *a, int64_t i)
{
    int32_t row = a->runs.row[i], length = a->start[row + 1] - a->start[row];

    a->runs.start[i] = length - share_of(a->share, length);
}

/* A run is the tail of its row. */
STEP int32_t run_entry(const Runs *runs, const Csr *pattern, int32_t place)
{
    if (runs->entries == pattern->entries)
        return place;

    int32_t i = lower_bound(runs->start, 0, runs->rows, place + 1) - 1;

    return pattern->start[runs->row[i] + 1] - (runs->start[i + 1] - place);
}

STEP void run_columns_step(const struct run_columns *a, int64_t place)
{
    a->runs.column[place] = a->pattern.column[run_entry(&a->runs, &a->pattern, (int32_t)place)];
}

/* About the root of the row's length, which balances summing a segment against summing the segments. */
STEP int32_t segment_length(int32_t length)
{
    int32_t segment = 256;

    while (segment < length / segment)
        segment *= 2;
    return segment;
}

STEP void segment_counts_step(const struct segment_counts *a, int64_t i)
{
    int32_t length = a->runs.start[i + 1] - a->runs.start[i];

    a->runs.first_segment[i] = length > a->runs.longest ? (length - 1) / segment_length(length) + 1 : 0;
}

STEP void segment_bounds_step(const struct segment_bounds *a, int64_t segment)
{
    const Runs *runs = &a->runs;
    int32_t i = lower_bound(runs->first_segment, 0, runs->rows, (int32_t)segment + 1) - 1;
    int32_t end = runs->start[i + 1], length = segment_length(end - runs->start[i]);
    int32_t begin = runs->start[i] + ((int32_t)segment - runs->first_segment[i]) * length;

    runs->segment_begin[segment] = begin;
    runs->segment_end[segment] = end - begin > length ? begin + length : end;
}

STEP void move_value(const Move *move, int32_t entry, int32_t position)
{
    if (move->kind == MOVE_STORE)
        ((Scalar *)move->stored)[position] = from_wide(load_any(move->plain, move->plain_type, entry));
    else if (move->kind == MOVE_LOAD)
        ((Scalar *)move->plain)[entry] = ((const Scalar *)move->stored)[position];
    else
        ((int32_t *)move->plain)[entry] = move->offset + position;
}

STEP bool slot_is_used(const Slices *slices, Slice header, int32_t slot, int32_t lane, int32_t length)
{
    return header.kind == SLICE_SHARED ? slices->slots[header.first_slot + slot].mask >> lane & 1 : slot < length;
}

STEP void move_slices_step(const struct move_slices *a, int64_t element)
{
    const Slices *s = &a->slices;
    Team team = team_of(element, a->shift);
    Slice header = s->slices[team.row >> s->shift];
    int32_t lane = team.row & (s->lanes - 1), length = s->length[team.row];
    int32_t next = length ? a->pattern.start[mapped_row(s->row, team.row)] : 0;
    bool has_gaps = header.kind == SLICE_SHARED && length < header.width;

    for (int32_t slot = team.member; slot - team.member < header.width; slot += team.size) {
        int32_t position = (header.first_slot + slot) * s->lanes + lane;
        bool is_used = has_gaps ? slot < header.width && slot_is_used(s, header, slot, lane, length) : slot < length;
        int32_t entry = has_gaps ? team_place(team, is_used, &next) : next + slot;

        if (is_used)
            move_value(&a->move, entry, position);
        else if (a->move.kind == MOVE_STORE && slot < header.width)
            ((Scalar *)a->move.stored)[position] = from_real(0);
    }
}

STEP void move_runs_step(const struct move_runs *a, int64_t place)
{
    move_value(&a->move, run_entry(&a->runs, &a->pattern, (int32_t)place), a->first + (int32_t)place);
}

/* All the rows of one window lie below those of the next, so its first row stands for it. */
STEP int32_t first_window_from(const Slices *slices, int32_t window, int32_t row)
{
    int32_t low = 0, high = slices->rows ? (slices->rows - 1) / window + 1 : 0;

    while (low < high) {
        int32_t middle = low + (high - low) / 2;

        if (mapped_row(slices->row, (int64_t)middle * window) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

STEP int32_t first_place_from(const Runs *runs, const Csr *pattern, int32_t entry)
{
    int32_t low = 0, high = runs->entries;

    while (low < high) {
        int32_t middle = low + (high - low) / 2;

        if (run_entry(runs, pattern, middle) < entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

STEP void bound_entries_step(const struct bound_entries *a, int64_t i)
{
    int32_t row = lower_bound(a->pattern.start, 0, a->pattern.rows, a->first + (i ? a->count : 1)) - 1;
    int64_t bound = (first_window_from(&a->slices, a->window, row) + 2 * i - 1) * a->window;

    a->bounds[i] = bound < 0 ? 0 : bound > a->slices.rows ? a->slices.rows : (int32_t)bound;
    a->bounds[2 + i] = first_place_from(&a->runs, &a->pattern, a->first + (i ? a->count : 0));
}

STEP void load_slice_range_step(const struct load_slice_range *a, int64_t index)
{
    const Slices *s = &a->slices;
    int64_t i = a->first_row + index;
    Slice header = s->slices[i >> s->shift];
    int32_t lane = (int32_t)i & (s->lanes - 1), length = s->length[i];
    int32_t entry = a->pattern.start[mapped_row(s->row, i)] - a->first;

    if (entry + length <= 0)
        return;
    for (int32_t slot = 0; slot < header.width && entry < a->count; slot++) {
        if (length != header.width && !slot_is_used(s, header, slot, lane, length))
            continue;
        if (entry >= 0)
            ((Scalar *)a->plain)[entry] = ((const Scalar *)a->stored)[(header.first_slot + slot) * s->lanes + lane];
        entry++;
    }
}

STEP void load_run_range_step(const struct load_run_range *a, int64_t index)
{
    int32_t place = a->first_place + (int32_t)index;

    ((Scalar *)a->plain)[run_entry(&a->runs, &a->pattern, place) - a->first] = ((const Scalar *)a->stored)[place];
}

STEP int32_t diagonal_slot(const Slices *s, const Csr *pattern, Slice header, int64_t i)
{
    int32_t row = mapped_row(s->row, i), lane = (int32_t)i & (s->lanes - 1);

    if (s->diagonal)
        return s->diagonal[i];
    if (header.kind != SLICE_SHARED)
        return find_sorted(columns_of(s, pattern, i), 0, s->length[i], row);
    for (int32_t slot = 0; slot < header.width; slot++) {
        Slot shared = s->slots[header.first_slot + slot];

        if (shared.base + lane == row && (shared.mask >> lane & 1))
            return slot;
    }
    return -1;
}

STEP void slice_diagonal_step(const struct slice_diagonal *a, int64_t i)
{
    const Slices *s = &a->slices;
    Slice header = s->slices[i >> s->shift];
    int32_t slot = diagonal_slot(s, &a->pattern, header, i);

    if (slot >= 0)
        ((Scalar *)a->diagonal)[mapped_row(s->row, i)] =
            ((const Scalar *)a->stored)[(header.first_slot + slot) * s->lanes + (i & (s->lanes - 1))];
}

STEP void run_diagonal_step(const struct run_diagonal *a, int64_t i)
{
    int32_t row = mapped_row(a->runs.row, i);
    int32_t place = find_sorted(a->runs.column, a->runs.start[i], a->runs.start[i + 1], row);

    if (place >= 0)
        ((Scalar *)a->diagonal)[row] = ((const Scalar *)a->stored)[a->first + place];
}

#endif
