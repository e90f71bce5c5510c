// File streams work, and a throw says what was thrown.

#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

int main(int argc, char **) {
    if (argc > 1) {
        try {
            throw std::out_of_range("no such cell");
        } catch (...) {
            throw;
        }
    }
    std::ofstream("numbers.txt") << 6 << ' ' << 7 << '\n';
    std::fstream file("numbers.txt");
    std::vector<int> numbers(2);
    file >> numbers.at(0) >> numbers.at(1);
    std::cout << "product " + std::to_string(numbers[0] * numbers[1]) << std::endl;
}
