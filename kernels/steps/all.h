/* The list of all steps. */
#ifndef KERNELS_STEPS_ALL_H
#define KERNELS_STEPS_ALL_H

#include "kernels/steps/amg_adapt.h"
#include "kernels/steps/amg_aggregation.h"
#include "kernels/steps/amg_classical.h"
#include "kernels/steps/amg_factor.h"
#include "kernels/steps/amg_level.h"
#include "kernels/steps/amg_symmetry.h"
#include "kernels/steps/array.h"
#include "kernels/steps/assembly.h"
#include "kernels/steps/augmented.h"
#include "kernels/steps/diagnosis.h"
#include "kernels/steps/direct.h"
#include "kernels/steps/factors.h"
#include "kernels/steps/gmres.h"
#include "kernels/steps/krylov.h"
#include "kernels/steps/nodes.h"
#include "kernels/steps/operations.h"
#include "kernels/steps/precond.h"
#include "kernels/steps/quality.h"
#include "kernels/steps/rows.h"
#include "kernels/steps/sets.h"
#include "kernels/steps/spans.h"
#include "kernels/steps/split.h"
#include "kernels/steps/storage.h"
#include "kernels/steps/vector.h"

// clang-format off
#define ALL_STEPS(...) \
    AMG_ADAPT_STEPS(__VA_ARGS__) \
    AMG_AGGREGATION_STEPS(__VA_ARGS__) \
    AMG_CLASSICAL_STEPS(__VA_ARGS__) \
    AMG_FACTOR_STEPS(__VA_ARGS__) \
    AMG_LEVEL_STEPS(__VA_ARGS__) \
    AMG_SYMMETRY_STEPS(__VA_ARGS__) \
    ARRAY_STEPS(__VA_ARGS__) \
    ASSEMBLY_STEPS(__VA_ARGS__) \
    AUGMENTED_STEPS(__VA_ARGS__) \
    OPERATIONS_STEPS(__VA_ARGS__) \
    DIAGNOSIS_STEPS(__VA_ARGS__) \
    DIRECT_STEPS(__VA_ARGS__) \
    FACTORS_STEPS(__VA_ARGS__) \
    GMRES_STEPS(__VA_ARGS__) \
    KRYLOV_STEPS(__VA_ARGS__) \
    NODES_STEPS(__VA_ARGS__) \
    PRECOND_STEPS(__VA_ARGS__) \
    QUALITY_STEPS(__VA_ARGS__) \
    ROWS_STEPS(__VA_ARGS__) \
    SETS_STEPS(__VA_ARGS__) \
    SPANS_STEPS(__VA_ARGS__) \
    SPLIT_STEPS(__VA_ARGS__) \
    STORAGE_STEPS(__VA_ARGS__) \
    VECTOR_STEPS(__VA_ARGS__)
// clang-format on

#endif
