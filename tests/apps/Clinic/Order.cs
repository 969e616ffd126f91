using System.Text;
using System.Text.Json;

namespace Clinic;

sealed record OrderLine(string Sku, string Title, string Warehouse, int Quantity, decimal Price);

// Receiving an order and printing its receipt is the ordinary garbage of every request.
// Document is its JSON, about 3,300 characters. Ids count up from 1, twenty a second.
sealed record Order(int Id, string Customer, OrderLine[] Lines, string Document)
{
    public static Order Receive(int id)
    {
        var lines = Enumerable.Range(0, 30).Select(i => new OrderLine(
            $"SKU-{(id * 31L + i) % 100_000:D5}", $"Oak shelf, {40 + i} cm, oiled finish", $"depot-{i % 5}",
            1 + i % 4, 9.95m + i));
        string document = JsonSerializer.Serialize(lines);
        return new Order(id, $"customer-{id % 977}", JsonSerializer.Deserialize<OrderLine[]>(document), document);
    }

    public string Receipt()
    {
        var text = new StringBuilder();
        foreach (var depot in Lines.GroupBy(line => line.Warehouse))
        {
            text.AppendLine(depot.Key.ToUpperInvariant());
            foreach (var line in depot.OrderBy(line => line.Sku, StringComparer.Ordinal))
                text.AppendLine(line.Sku + " " + line.Title.PadRight(40) + (line.Quantity * line.Price).ToString("F2"));
        }
        return text.ToString();
    }
}
