weft_test(api_threads USES weft::apps weft::sim LABEL threaded)
