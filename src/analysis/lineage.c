#include "analysis/lineage.h"

#include <stdlib.h>

#include "base/memory.h"

void lineage_mark(struct lineage *nodes, size_t last) {
    size_t highest_kind = 0;
    for (uint32_t id = 1; id <= last; id++) {
        nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
        nodes[nodes[id].parent].first_child = id;
        highest_kind = MAX(highest_kind, nodes[id].kind);
    }
    uint32_t *open = memory_new(highest_kind + 1, sizeof *open);
    for (uint32_t at = open ? nodes[0].first_child : 0; at;) {
        nodes[at].is_outermost = !open[nodes[at].kind]++;
        uint32_t next = nodes[at].first_child;
        for (; at && !next; at = nodes[at].parent) {
            open[nodes[at].kind]--;
            next = nodes[at].next_sibling;
        }
        at = next;
    }
    free(open);
}
