// As much of JSON as the protocol needs. Requests are trusted to be well formed.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

using Vector = std::vector<double>;
using Indices = std::vector<int>;

struct Json {
    double number = 0;  // Also true and false, as 1 and 0.
    std::string text;
    Vector numbers;                 // The numbers in a list.
    std::vector<Json> items;        // Its other items, or an object's values.
    std::vector<std::string> keys;  // An object's keys.

    const Json* find(const std::string& key) const {
        for (size_t i = 0; i < keys.size(); ++i)
            if (keys[i] == key) return &items[i];
        return nullptr;
    }
    const Json& operator[](const std::string& key) const {
        if (const Json* value = find(key)) return *value;
        throw std::runtime_error("the request has no " + key);
    }
    double number_or(const std::string& key, double absent) const {
        return find(key) ? find(key)->number : absent;
    }
    Indices indices() const { return Indices(numbers.begin(), numbers.end()); }
};

inline double parse_number(const char*& at) {
    char* end;
    double number = std::strtod(at, &end);
    if (end == at) throw std::runtime_error("the request is not JSON");
    at = end;
    return number;
}

inline char next_token(const char*& at) {
    while (*at == ' ' || *at == ',' || *at == ':') ++at;
    return *at;
}

inline Json parse(const char*& at) {
    Json value;
    switch (next_token(at)) {
    case '{':
        for (++at; next_token(at) != '}';) {
            value.keys.push_back(parse(at).text);
            value.items.push_back(parse(at));
        }
        ++at;
        break;
    case '[':
        for (++at; next_token(at) != ']';) {
            if (*at == '-' || (*at >= '0' && *at <= '9')) value.numbers.push_back(parse_number(at));
            else value.items.push_back(parse(at));
        }
        ++at;
        break;
    case '"':
        for (++at; *at != '"'; ++at) {
            if (*at == '\\') ++at;
            if (!*at) throw std::runtime_error("the request ends inside a string");
            value.text += *at;
        }
        ++at;
        break;
    case 't':
    case 'f':
    case 'n':
        value.number = *at == 't';
        at += std::strspn(at, "truefalsn");
        break;
    default:
        value.number = parse_number(at);
    }
    return value;
}

inline std::string encode(double number) {
    char text[32];
    std::snprintf(text, sizeof text, "%.17g", number);
    return text;
}

inline std::string encode(const std::string& encoded) { return encoded; }

template <class Item>
std::string encode(const std::vector<Item>& items) {
    std::string list;
    for (const Item& item : items) list += (list.empty() ? "" : ",") + encode(item);
    return "[" + list + "]";
}

template <class Value>
std::string field(const std::string& key, const Value& value) {
    return "\"" + key + "\":" + encode(value);
}
