weft_test(graph_routing USES weft::verify)
