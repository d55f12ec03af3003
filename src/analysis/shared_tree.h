/* One call tree for all runs of a comparison, under the names that they share. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/run.h"

/* Makes the functions, the nodes, `node_of_row` and `is_outermost`. False without memory. */
bool shared_tree_build(struct call_tree *tree, struct runs *runs);
