#include "functions/function.h"

uint32_t function_add(struct function_list *list, struct function function) {
    if (!VECTOR_RESERVE(&list->all, list->all.count + 1))
        return 0;
    function.short_name = function.short_name ? function.short_name : function.name;
    list->all.items[list->all.count++] = function;
    return function_count(list);
}

void function_list_free(struct function_list *list) {
    VECTOR_FREE(&list->all);
    arena_free(&list->texts);
}
