// The arguments that a derived datatype was made from.
//
// They outlive the type while another is built on it, since MPI_Type_get_contents must then give
// the type back. It is made again from its recipe, so the host holds only what the user does.
#pragma once

#include "datatypes/datatypes.h"

/// Where MPI_Type_get_contents puts an argument.
enum destination { INTEGERS, ADDRESSES, LARGE_COUNTS, DESTINATIONS };

/// The most arguments, types aside, that a constructor has.
enum { MAX_ARGUMENTS = 8 };

/// A type that another is built on.
struct ingredient {
    /// Null for a predefined type.
    struct recipe *recipe;
    MPI_Datatype predefined;
};

struct recipe {
    uint32_t references;
    /// A live handle of this type, or 0.
    uint32_t handle;
    /// Links the recipes whose handle is only borrowed for the making of another type.
    struct recipe *next_borrowed;
    /// A walk's way back, and its place among the ingredients. Types nest too deeply for recursion.
    struct recipe *reached_from;
    size_t visited;
    int combiner;
    /// For a type that has arguments, but otherwise counts as predefined.
    bool is_permanent;
    /// In the constructor's order; one that is not an array has length 1.
    struct {
        int64_t *values;
        size_t length;
        enum destination destination;
    } arguments[MAX_ARGUMENTS];
    struct ingredient *ingredients;
    size_t ingredient_count;
};

static inline bool is_derived(const struct datatype *type) { return type->recipe && !type->recipe->is_permanent; }

/// Has the host make the type, and records it under a handle of the user's.
int wasmpi_make_datatype(struct recipe *recipe, MPI_Datatype *made);

/// Has the host make the type from `items` in place of its ingredients. The handle has no record.
int wasmpi_follow_recipe(const struct recipe *recipe, const uint32_t items[], uint32_t *made);

void wasmpi_release_recipe(struct recipe *recipe);
