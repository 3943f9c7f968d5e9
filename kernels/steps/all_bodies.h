/* The bodies of all steps, for the scalar type that SCALAR_ID names. */
#ifndef KERNELS_STEPS_ALL_BODIES_H
#define KERNELS_STEPS_ALL_BODIES_H

#include "kernels/steps/amg_adapt_body.h"
#include "kernels/steps/amg_aggregation_body.h"
#include "kernels/steps/amg_classical_body.h"
#include "kernels/steps/amg_factor_body.h"
#include "kernels/steps/amg_level_body.h"
#include "kernels/steps/amg_symmetry_body.h"
#include "kernels/steps/array_body.h"
#include "kernels/steps/assembly_body.h"
#include "kernels/steps/augmented_body.h"
#include "kernels/steps/diagnosis_body.h"
#include "kernels/steps/direct_body.h"
#include "kernels/steps/factors_body.h"
#include "kernels/steps/gmres_body.h"
#include "kernels/steps/krylov_body.h"
#include "kernels/steps/nodes_body.h"
#include "kernels/steps/operations_body.h"
#include "kernels/steps/precond_body.h"
#include "kernels/steps/quality_body.h"
#include "kernels/steps/rows_body.h"
#include "kernels/steps/sets_body.h"
#include "kernels/steps/spans_body.h"
#include "kernels/steps/split_body.h"
#include "kernels/steps/storage_body.h"
#include "kernels/steps/vector_body.h"

#endif
