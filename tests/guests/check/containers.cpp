// C++ containers as buffers. Built with --check.
#include <array>
#include <string>
#include <vector>

#include "scenarios.h"

// 1 ranks: 120 buffer-type: the buffer is a std::vector object
SCENARIO(address_of_a_vector) {
    std::vector<int> values(2);
    MPI_Bcast(&values, 8, MPI_BYTE, 0, WORLD); // here
}

// 1 ranks: 120 buffer-type: the buffer is a std::string object
SCENARIO(address_of_a_string) {
    std::string text = "hello";
    MPI_Bcast(&text, 5, MPI_CHAR, 0, WORLD); // here
}

// 2 ranks: clean
SCENARIO(items_of_containers) {
    std::vector<std::array<int, 3>> rows(2);
    MPI_Bcast(rows.data(), 6, MPI_INT, 0, WORLD);
    MPI_Bcast(&rows[1], 3, MPI_INT, 0, WORLD);
    std::string text = "hello";
    MPI_Bcast(text.data(), 5, MPI_CHAR, 0, WORLD);
}
