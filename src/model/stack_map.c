#include "model/stack_map.h"

struct mapped {
    const void *result;
    bool known;
};

const void *stack_map_apply(struct stack_map *map, const struct tables *tables,
                            const struct stack *stack, stack_step *step, void *context) {
    const void *result = NULL;
    for (; stack; stack = stack->caller) {
        const struct mapped *mapped = CACHED(&map->results, tables, struct mapped, stack);
        if (mapped && mapped->known) {
            result = mapped->result;
            break;
        }
        VECTOR_PUSH(&map->path, stack);
    }
    while (map->path.count) {
        stack = map->path.items[--map->path.count];
        result = step(context, stack, result);
        struct mapped *mapped = CACHED(&map->results, tables, struct mapped, stack);
        if (mapped)
            *mapped = (struct mapped){result, true};
    }
    return result;
}

void stack_map_free(struct stack_map *map) {
    cache_free(&map->results);
    VECTOR_FREE(&map->path);
}
